{{- if .Values.networkPolicy.enabled }}
{{- $workers := include "muster.selector" (list . "worker") -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "muster.metadata" (list . "worker") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- $workers | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # NCCL and Gloo listen on ports that the kernel picks.
    - from:
        - podSelector:
            matchLabels:
              {{- $workers | nindent 14 }}
      ports:
        - protocol: TCP
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "muster.metadata" (list . "coordinator") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "muster.selector" (list . "coordinator") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              {{- $workers | nindent 14 }}
        {{- with .Values.networkPolicy.clients }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      ports:
        - port: 7420
        - port: 7421
    {{- if and .Values.podMonitor.enabled .Values.podMonitor.scrapers }}
    - from:
        {{- toYaml .Values.podMonitor.scrapers | nindent 8 }}
      ports:
        - port: 7421
    {{- end }}
{{- end }}
