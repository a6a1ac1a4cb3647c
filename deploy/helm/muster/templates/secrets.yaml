{{- if .Values.credentials.create }}
{{- $service := printf "%s-coordinator" (include "muster.name" .) }}
{{- /* The coordinator's Secret holds the whole set, with the names that `muster credentials` uses. */}}
{{- $files := (lookup "v1" "Secret" .Release.Namespace $service).data }}
{{- if not $files }}
  {{- $qualified := printf "%s.%s" $service .Release.Namespace }}
  {{- $names := list $service $qualified (print $qualified ".svc") (print $qualified ".svc.cluster.local") "localhost" }}
  {{- $addresses := list "127.0.0.1" "::1" }}
  {{- range .Values.credentials.hosts }}
    {{- if regexMatch "^[0-9.]+$|:" . }}
      {{- $addresses = append $addresses . }}
    {{- else }}
      {{- $names = append $names . }}
    {{- end }}
  {{- end }}
  {{- $days := 1825 }}
  {{- $authority := genCA "Muster authority" $days }}
  {{- $server := genSignedCert "Muster coordinator" $addresses $names $days $authority }}
  {{- $client := genSignedCert "Muster client" nil nil $days $authority }}
  {{- $files = dict "ca.crt" $authority.Cert "coordinator.crt" $server.Cert "coordinator.key" $server.Key "client.crt" $client.Cert "client.key" $client.Key }}
  {{- $tokens := "" }}
  {{- range list "admin" "worker" "member" "viewer" }}
    {{- $token := randBytes 32 | sha256sum | print "muster_" }}
    {{- $_ := set $files (print . ".token") $token }}
    {{- $tokens = printf "%s%s %s\n" $tokens $token . }}
  {{- end }}
  {{- $_ := set $files "tokens" $tokens }}
  {{- range $name, $text := $files }}
    {{- $_ := set $files $name (b64enc $text) }}
  {{- end }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "muster.metadata" (list . "coordinator") | nindent 2 }}
data:
  {{- toYaml $files | nindent 2 }}
{{- range list "admin" "worker" "member" "viewer" }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "muster.metadata" (list $ .) | nindent 2 }}
data:
  {{- pick $files (print . ".token") "ca.crt" "client.crt" "client.key" | toYaml | nindent 2 }}
{{- end }}
{{- end }}
