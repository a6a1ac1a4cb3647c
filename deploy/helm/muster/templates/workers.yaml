{{- $component := list . "worker" }}
{{- $values := .Values.workers }}
{{- $name := include "muster.name" . }}
{{- $resources := deepCopy $values.resources }}
{{- $tolerations := $values.tolerations }}
{{- if $values.gpus }}
  {{- $resources = mergeOverwrite $resources (dict "limits" (dict $values.gpuResource $values.gpus)) }}
  {{- $tolerations = append $tolerations (dict "key" $values.gpuResource "operator" "Exists") }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "muster.metadata" $component | nindent 2 }}
spec:
  replicas: {{ $values.nodes }}
  # A rolling update would mix versions in a job, and have it load its data again for every pod.
  strategy:
    type: Recreate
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
      # On SIGTERM, workers hand in their trees and leave within 10 s.
      terminationGracePeriodSeconds: 30
      {{- with $tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      affinity:
        {{- with $values.nodeAffinity }}
        nodeAffinity:
          {{- toYaml . | nindent 10 }}
        {{- end }}
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  {{- include "muster.selector" $component | nindent 18 }}
      containers:
        - name: worker
          {{- include "muster.container" (list . $values) | nindent 10 }}
          args:
            - worker
            - --device={{ if $values.gpus }}cuda{{ else }}cpu{{ end }}
            {{- range prepend .Values.data.roots "/data" }}
            - {{ print "--data-root=" . | quote }}
            {{- end }}
          env:
            - name: MUSTER_COORDINATOR
              value: {{ $name }}-coordinator:7420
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
            {{- include "muster.env" (list . $values) | nindent 12 }}
          {{- with .Values.data.secret }}
          envFrom:
            - secretRef:
                name: {{ quote . }}
          {{- end }}
          # Ready while it reaches the coordinator. A liveness probe would restart workers that are
          # training through an outage, and the supervisor already replaces those that die.
          readinessProbe:
            {{- include "muster.probe" . | nindent 12 }}
          resources:
            {{- toYaml $resources | nindent 12 }}
          volumeMounts:
            - name: credentials
              mountPath: /etc/muster
              readOnly: true
            - name: shared-memory
              mountPath: /dev/shm
            - name: scratch
              mountPath: /tmp
            {{- if .Values.data.claim }}
            - name: data
              mountPath: /data
              readOnly: true
            {{- end }}
            {{- with $values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: credentials
          secret:
            secretName: {{ $name }}-worker
        - name: shared-memory
          emptyDir:
            medium: Memory
            sizeLimit: {{ $values.sharedMemory }}
        - name: scratch
          emptyDir: {{ with $values.scratch }}{sizeLimit: {{ . }}}{{ else }}{}{{ end }}
        {{- with .Values.data.claim }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ quote . }}
            readOnly: true
        {{- end }}
        {{- with $values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "muster.metadata" $component | nindent 2 }}
spec:
  maxUnavailable: {{ $values.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "muster.selector" $component | nindent 6 }}
