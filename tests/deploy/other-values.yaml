# Sets values that the other tests leave alone.
image: {repository: team/muster, tag: 1-cpu, pullSecrets: [registry]}
credentials: {hosts: [muster.example.com, 192.0.2.7], mutualTls: true}
data: {roots: [/extra, "s3://bucket/prefix"], secret: s3}
coordinator:
  lease: 2.5
  service: {type: NodePort, annotations: {team: learning}}
  env: {GRPC_VERBOSITY: ERROR}
  nodeSelector: {kubernetes.io/hostname: node7}
  tolerations: [{key: dedicated, operator: Exists}]
  priorityClassName: system-cluster-critical
  podAnnotations: {team: learning}
workers:
  nodes: 1
  scratch: 1Gi
  maxUnavailable: 25%
  env: {NCCL_BUFFSIZE: 8388608, AWS_EC2_METADATA_DISABLED: true}
  volumes: [{name: extra, emptyDir: {}}]
  volumeMounts: [{name: extra, mountPath: /extra}]
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node66]}]
  tolerations: [{key: dedicated, operator: Exists}]
  podAnnotations: {team: learning}
networkPolicy: {clients: []}
