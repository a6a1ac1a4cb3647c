# Runs a program of your own on 2 nodes of 8 GPUs, with ranks from the cluster called muster. It
# needs that cluster's coordinator, and GPUs that its workers do not hold.
apiVersion: batch/v1
kind: Job
metadata:
  name: program
spec:
  completions: 2
  parallelism: 2
  completionMode: Indexed
  backoffLimit: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: program
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists}
      containers:
        - name: program
          # The Dockerfile's `example` target. Yours needs /opt/muster, and your program.
          image: muster:0.1.0-example
          args:
            - run
            - --world=$(JOB_NAME)
            - --nodes=2
            - --per-node=8
            - --
            - mesh_all_reduce
            - dp=2,tp=8
          env:
            - name: JOB_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/job-name']
            - name: MUSTER_HOST
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: MUSTER_BIND
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            - {name: MUSTER_COORDINATOR, value: "muster-coordinator:7420"}
            - {name: MUSTER_TOKEN_FILE, value: /etc/muster/member.token}
            - {name: MUSTER_TLS_CA, value: /etc/muster/ca.crt}
            - {name: MUSTER_TLS_CERT, value: /etc/muster/client.crt}
            - {name: MUSTER_TLS_KEY, value: /etc/muster/client.key}
          resources:
            limits:
              nvidia.com/gpu: 8
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: credentials, mountPath: /etc/muster, readOnly: true}
            - {name: shared-memory, mountPath: /dev/shm}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: credentials
          secret:
            secretName: muster-member
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: 8Gi}
        - name: scratch
          emptyDir: {}
---
# The ranks' traffic has neither TLS nor tokens, so only they may connect to each other.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: program
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: program
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: program
      ports:
        - protocol: TCP
