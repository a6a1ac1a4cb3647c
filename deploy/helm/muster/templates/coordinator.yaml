{{- $component := list . "coordinator" }}
{{- $values := .Values.coordinator }}
{{- $name := printf "%s-coordinator" (include "muster.name" .) -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "muster.metadata" $component | nindent 2 }}
  {{- with $values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $values.service.type }}
  # There is no other pod to turn to, and workers must be back within a lease of its start.
  publishNotReadyAddresses: true
  selector:
    {{- include "muster.selector" $component | nindent 4 }}
  ports:
    - name: api
      port: 7420
      targetPort: api
    - name: https
      port: 7421
      targetPort: https
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "muster.metadata" $component | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  # Lets an upgrade replace a pod that never became ready.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "muster.selector" $component | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "muster.selector" $component | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "muster.pod" (list . $values) | nindent 6 }}
      {{- with $values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: coordinator
          {{- include "muster.container" (list . $values) | nindent 10 }}
          args:
            - coordinator
            - --listen=0.0.0.0:7420
            - --http=0.0.0.0:7421
            - --state=/var/lib/muster/state
            - --lease={{ $values.lease }}
            - --tokens=/etc/muster/tokens
            - --tls-cert=/etc/muster/coordinator.crt
            - --tls-key=/etc/muster/coordinator.key
            {{- if .Values.credentials.mutualTls }}
            - --client-ca=/etc/muster/ca.crt
            {{- end }}
          # For the probes, and for commands run with `kubectl exec`.
          env:
            - name: MUSTER_COORDINATOR
              value: 127.0.0.1:7420
            - name: MUSTER_TOKEN_FILE
              value: /etc/muster/admin.token
            {{- include "muster.env" (list . $values) | nindent 12 }}
          ports:
            - name: api
              containerPort: 7420
            - name: https
              containerPort: 7421
          startupProbe:
            {{- include "muster.probe" . | nindent 12 }}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            {{- include "muster.probe" . | nindent 12 }}
          livenessProbe:
            {{- include "muster.probe" . | nindent 12 }}
            periodSeconds: 20
            failureThreshold: 6
          resources:
            {{- toYaml $values.resources | nindent 12 }}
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
            secretName: {{ $name }}
        - name: scratch
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ $values.storage.size }}
