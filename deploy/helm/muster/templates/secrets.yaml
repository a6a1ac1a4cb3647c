{{- /*
The Secrets are hooks, rendered only when they are absent. So they are in no revision's manifest,
and no upgrade, rollback or uninstall changes them.
*/}}
{{- $hosts := .Values.credentials.hosts | uniq | sortAlpha | join "," }}
{{- if .Values.credentials.create }}
{{- $name := include "muster.name" . }}
{{- $service := print $name "-coordinator" }}
{{- /* The coordinator's Secret holds the whole set, with the names that `muster credentials` uses. */}}
{{- $kept := lookup "v1" "Secret" .Release.Namespace $service }}
{{- $files := $kept.data }}
{{- if $kept }}
  {{- $certified := dig "metadata" "annotations" "muster/hosts" "" $kept }}
  {{- if ne $hosts $certified }}
    {{- fail (printf "credentials.hosts is {%s}, but the certificate was made for {%s}. Set it back or, to replace all certificates and tokens, run `kubectl -n %s delete secret %s`, repeat this command and restart the pods" $hosts $certified .Release.Namespace $service) }}
  {{- end }}
{{- else }}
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
apiVersion: v1
kind: Secret
metadata:
  {{- include "muster.metadata" (list . "coordinator") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    # Last, so that a set that was only partly stored is made afresh.
    helm.sh/hook-weight: "1"
    muster/hosts: {{ quote $hosts }}
data:
  {{- toYaml $files | nindent 2 }}
{{- end }}
{{- range list "admin" "worker" "member" "viewer" }}
{{- if not (and $kept (lookup "v1" "Secret" $.Release.Namespace (print $name "-" .))) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "muster.metadata" (list $ .) | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
data:
  {{- pick $files (print . ".token") "ca.crt" "client.crt" "client.key" | toYaml | nindent 2 }}
{{- end }}
{{- end }}
{{- else if $hosts }}
{{- fail "credentials.hosts needs credentials.create: empty it, and name the hosts in your own certificate" }}
{{- end }}
