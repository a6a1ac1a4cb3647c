# See docs/kubernetes.md. These defaults are for one node with 8 GPUs.

image:
  # Without a tag or a digest.
  repository: muster
  # Default: the chart's version, then -gpu, or -cpu if workers.gpus is 0.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

credentials:
  # Makes certificates and tokens if they are absent, and then leaves them alone. That needs a live
  # cluster: with `helm template`, turn it off and run deploy/kubernetes/make-secrets.
  create: true
  # More names or addresses for the coordinator's certificate. A change needs a new set.
  hosts: []
  # Callers need a certificate as well as a token.
  mutualTls: false

# What jobs may read.
data:
  # A PersistentVolumeClaim that every node can mount. Workers see it at /data, read-only.
  claim: ""
  # More roots, such as s3://bucket/prefix or the path of one of workers.volumeMounts.
  roots: []
  # A Secret whose keys become the workers' variables, such as AWS_ACCESS_KEY_ID.
  secret: ""

coordinator:
  # Seconds of silence after which a worker is lost.
  lease: 10
  # Kubernetes does not let these change after installing. An empty class is the cluster's default.
  storage:
    size: 10Gi
    className: ""
  service:
    type: ClusterIP
    annotations: {}
  resources:
    requests:
      cpu: 500m
      memory: 1Gi
  env: {}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  podAnnotations: {}
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile:
      type: RuntimeDefault
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities:
      drop: [ALL]

workers:
  # The number of pods. No two share a node.
  nodes: 1
  # For each pod: all that a node has, so that NCCL can use NVLink; or 0 to work on the CPUs.
  gpus: 8
  gpuResource: nvidia.com/gpu
  # Workers fit their threads to limits.cpu, and refuse a job that would pass limits.memory.
  resources:
    requests:
      cpu: 4
      memory: 16Gi
  # /dev/shm, for NCCL. What is used of it counts as the pod's memory.
  sharedMemory: 8Gi
  # /tmp, which holds S3 objects and the text of compressed input while they load. A kubelet counts
  # those only if it uses project quotas. Empty for no limit.
  scratch: ""
  # The most pods that a drain of nodes may take away at once.
  maxUnavailable: 1
  env: {}
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  nodeAffinity: {}
  # Pods with GPUs also tolerate the taint named by gpuResource.
  tolerations: []
  runtimeClassName: ""
  priorityClassName: ""
  podAnnotations: {}
  # With an fsGroup, each pod's start could change the owner of every file on the data volume.
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile:
      type: RuntimeDefault
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities:
      drop: [ALL]

# text or json
logFormat: text

networkPolicy:
  # Only workers may connect to workers, whose traffic has neither TLS nor tokens.
  enabled: true
  # Who else may connect to the coordinator, as NetworkPolicy peers. Default: this namespace's pods.
  clients:
    - podSelector: {}

podMonitor:
  # Needs the Prometheus Operator.
  enabled: false
  interval: 30s
  labels: {}
  # Who may connect to the port of the metrics. Default: the pods of any namespace.
  scrapers:
    - namespaceSelector: {}
