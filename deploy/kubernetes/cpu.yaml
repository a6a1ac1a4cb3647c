# Made by deploy/kubernetes/generate. Run make-secrets first: see docs/kubernetes.md.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: muster-worker
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/component: worker
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: muster
      app.kubernetes.io/instance: "muster"
      app.kubernetes.io/component: worker
  policyTypes: [Ingress]
  ingress:
    # NCCL and Gloo listen on ports that the kernel picks.
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: muster
              app.kubernetes.io/instance: "muster"
              app.kubernetes.io/component: worker
      ports:
        - protocol: TCP
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: muster-coordinator
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/component: coordinator
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: muster
      app.kubernetes.io/instance: "muster"
      app.kubernetes.io/component: coordinator
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: muster
              app.kubernetes.io/instance: "muster"
              app.kubernetes.io/component: worker
        - podSelector: {}
      ports:
        - port: 7420
        - port: 7421
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: muster-worker
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/component: worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
      app.kubernetes.io/instance: "muster"
      app.kubernetes.io/component: worker
---
apiVersion: v1
kind: Service
metadata:
  name: muster-coordinator
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/component: coordinator
spec:
  type: ClusterIP
  # There is no other pod to turn to, and workers must be back within a lease of its start.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/component: coordinator
  ports:
    - name: api
      port: 7420
      targetPort: api
    - name: https
      port: 7421
      targetPort: https
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: muster-worker
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/component: worker
spec:
  replicas: 2
  # A rolling update would mix versions in a job, and have it load its data again for every pod.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
      app.kubernetes.io/instance: "muster"
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: muster
        app.kubernetes.io/instance: "muster"
        app.kubernetes.io/component: worker
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      # On SIGTERM, workers hand in their trees and leave within 10 s.
      terminationGracePeriodSeconds: 30
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: muster
                  app.kubernetes.io/instance: "muster"
                  app.kubernetes.io/component: worker
      containers:
        - name: worker
          image: "muster:0.1.0-cpu"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          args:
            - worker
            - --device=cpu
            - "--data-root=/data"
          env:
            - name: MUSTER_COORDINATOR
              value: muster-coordinator:7420
            - name: MUSTER_TOKEN_FILE
              value: /etc/muster/worker.token
            - name: MUSTER_HOST
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            # Empty unless the cluster copies its nodes' topology labels to pods.
            - name: MUSTER_ZONE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['topology.kubernetes.io/zone']
            - name: MUSTER_BIND
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            - name: MUSTER_TLS_CA
              value: /etc/muster/ca.crt
            - name: MUSTER_TLS_CERT
              value: /etc/muster/client.crt
            - name: MUSTER_TLS_KEY
              value: /etc/muster/client.key
            - name: MUSTER_LOG_FORMAT
              value: text
          # Ready while it reaches the coordinator. A liveness probe would restart workers that are
          # training through an outage, and the supervisor already replaces those that die.
          readinessProbe:
            exec:
              command: [muster, health]
            timeoutSeconds: 10
          resources:
            requests:
              cpu: 1
              memory: 2Gi
          volumeMounts:
            - name: credentials
              mountPath: /etc/muster
              readOnly: true
            - name: shared-memory
              mountPath: /dev/shm
            - name: scratch
              mountPath: /tmp
      volumes:
        - name: credentials
          secret:
            secretName: muster-worker
        - name: shared-memory
          emptyDir:
            medium: Memory
            sizeLimit: 64Mi
        - name: scratch
          emptyDir: {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: muster-coordinator
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/component: coordinator
spec:
  replicas: 1
  serviceName: muster-coordinator
  # Lets an upgrade replace a pod that never became ready.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
      app.kubernetes.io/instance: "muster"
      app.kubernetes.io/component: coordinator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: muster
        app.kubernetes.io/instance: "muster"
        app.kubernetes.io/component: coordinator
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: coordinator
          image: "muster:0.1.0-cpu"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          args:
            - coordinator
            - --listen=0.0.0.0:7420
            - --http=0.0.0.0:7421
            - --state=/var/lib/muster/state
            - --lease=10
            - --tokens=/etc/muster/tokens
            - --tls-cert=/etc/muster/coordinator.crt
            - --tls-key=/etc/muster/coordinator.key
          # For the probes, and for commands run with `kubectl exec`.
          env:
            - name: MUSTER_COORDINATOR
              value: 127.0.0.1:7420
            - name: MUSTER_TOKEN_FILE
              value: /etc/muster/admin.token
            - name: MUSTER_TLS_CA
              value: /etc/muster/ca.crt
            - name: MUSTER_TLS_CERT
              value: /etc/muster/client.crt
            - name: MUSTER_TLS_KEY
              value: /etc/muster/client.key
            - name: MUSTER_LOG_FORMAT
              value: text
          ports:
            - name: api
              containerPort: 7420
            - name: https
              containerPort: 7421
          startupProbe:
            exec:
              command: [muster, health]
            timeoutSeconds: 10
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            exec:
              command: [muster, health]
            timeoutSeconds: 10
          livenessProbe:
            exec:
              command: [muster, health]
            timeoutSeconds: 10
            periodSeconds: 20
            failureThreshold: 6
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
          volumeMounts:
            - name: state
              mountPath: /var/lib/muster
            - name: credentials
              mountPath: /etc/muster
              readOnly: true
            - name: scratch
              mountPath: /tmp
      volumes:
        - name: credentials
          secret:
            secretName: muster-coordinator
        - name: scratch
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
