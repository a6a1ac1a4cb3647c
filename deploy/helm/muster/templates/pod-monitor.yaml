{{- if .Values.podMonitor.enabled }}
{{- $name := include "muster.name" . }}
{{- $secret := print $name "-viewer" -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "muster.metadata" (list . "coordinator") | nindent 2 }}
    {{- with .Values.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "muster.selector" (list . "coordinator") | nindent 6 }}
  # Makes the job "muster", which deploy/prometheus/alerts.yml expects.
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
    - port: https
      scheme: https
      path: /metrics
      interval: {{ .Values.podMonitor.interval }}
      authorization:
        credentials: {name: {{ $secret }}, key: viewer.token}
      tlsConfig:
        serverName: {{ $name }}-coordinator
        ca:
          secret: {name: {{ $secret }}, key: ca.crt}
        cert:
          secret: {name: {{ $secret }}, key: client.crt}
        keySecret: {name: {{ $secret }}, key: client.key}
{{- end }}
