# NCCL over InfiniBand or RoCE. The namespace must allow the privileged pod-security level, since no
# other admits IPC_LOCK. A NetworkPolicy does not see RDMA traffic.
workers:
  resources:
    limits:
      # The name that the cluster's RDMA device plugin was given.
      rdma/rdma_shared_device_a: 1
  # RDMA pins memory, and Kubernetes gives added capabilities to root alone. If the nodes' container
  # runtime has no limit on locked memory, leave both contexts out and stay restricted.
  podSecurityContext:
    runAsNonRoot: false
    runAsUser: 0
  securityContext:
    capabilities:
      add: [IPC_LOCK]
