{{/* What every object's name starts with. Short enough for a StatefulSet's revision labels. */}}
{{- define "muster.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if not (contains "muster" $name) }}{{ $name = printf "%s-muster" $name }}{{ end -}}
{{- if gt (len $name) 40 }}{{ $name = printf "%s-%s" (trunc 31 $name) (sha256sum $name | trunc 8) }}{{ end -}}
{{- $name -}}
{{- end }}

{{/* These two take a list of the chart's context and a component. */}}
{{- define "muster.selector" -}}
app.kubernetes.io/name: muster
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "muster.metadata" -}}
name: {{ include "muster.name" (first .) }}-{{ last . }}
labels:
  {{- include "muster.selector" . | nindent 2 }}
{{- end }}

{{/* What both kinds of pod have. These three take the chart's context and the component's values. */}}
{{- define "muster.pod" -}}
{{- $values := last . -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  {{- toYaml $values.podSecurityContext | nindent 2 }}
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field := list "nodeSelector" "priorityClassName" "runtimeClassName" }}
{{- with get $values $field }}
{{ toYaml (dict $field .) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "muster.container" -}}
{{- with first . -}}
image: {{ include "muster.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  {{- toYaml (last .).securityContext | nindent 2 }}
{{- end }}

{{- define "muster.env" -}}
- name: MUSTER_TLS_CA
  value: /etc/muster/ca.crt
- name: MUSTER_TLS_CERT
  value: /etc/muster/client.crt
- name: MUSTER_TLS_KEY
  value: /etc/muster/client.key
- name: MUSTER_LOG_FORMAT
  value: {{ (first .).Values.logFormat }}
{{- range $name, $value := (last .).env }}
- name: {{ quote $name }}
  {{- /* Helm would print a large number with an exponent. */}}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
{{- end }}
{{- end }}

{{- define "muster.image" -}}
{{- $variant := .Values.workers.gpus | int | eq 0 | ternary "cpu" "gpu" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default (printf "%s-%s" .Chart.AppVersion $variant) }}
{{- end }}

{{/* The kubelet's own gRPC probe speaks no TLS. The command gives up after 6 s. */}}
{{- define "muster.probe" -}}
exec:
  command: [muster, health]
timeoutSeconds: 10
{{- end }}
