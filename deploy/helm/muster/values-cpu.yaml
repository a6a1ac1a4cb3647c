# Workers on nodes without GPUs.
workers:
  nodes: 2
  gpus: 0
  resources:
    requests:
      cpu: 1
      memory: 2Gi
  sharedMemory: 64Mi
