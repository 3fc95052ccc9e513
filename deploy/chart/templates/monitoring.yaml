{{- $name := include "berth.name" . -}}
{{- $here := dict "root" . "namespace" .Release.Namespace -}}
{{- $monitor := .Values.monitoring.serviceMonitor | default dict -}}
{{- $wantsToken := kindIs "bool" $monitor.createToken | ternary $monitor.createToken (include "berth.isOpenShift" .) -}}
{{- $scraper := print $name ".scraper" -}}
{{- $accounts := .Values.monitoring.scrapers | default list -}}
{{- if and $monitor.enabled $wantsToken }}
  {{- $accounts = append $accounts (dict "name" $scraper "namespace" .Release.Namespace) }}
{{- end -}}
{{- $reader := dict "root" . "suffix" ":metrics-reader" "accounts" $accounts -}}
apiVersion: v1
kind: Service
{{ include "berth.namespacedMetadata" . }}
spec:
  clusterIP: None
  selector:
    {{- include "berth.selector" . | nindent 4 }}
  ports:
    - {name: https, port: {{ int .Values.port }}, targetPort: https}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "berth.metadata" $reader }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
{{- if $reader.accounts }}
---
{{ include "berth.binding" $reader }}
{{- end }}

{{- with $monitor }}
{{- if .enabled }}
{{- if $wantsToken }}
{{- $metadata := include "berth.metadata" (merge (dict "suffix" ".scraper") $here) }}
---
apiVersion: v1
kind: ServiceAccount
{{ $metadata }}
automountServiceAccountToken: false
---
# Kubernetes fills in the token.
apiVersion: v1
kind: Secret
{{ $metadata }}
  annotations:
    kubernetes.io/service-account.name: {{ $scraper }}
type: kubernetes.io/service-account-token
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "berth.metadata" (merge (dict "labels" .labels) $here) }}
spec:
  selector:
    matchLabels:
      {{- include "berth.selector" $ | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      interval: {{ quote .interval }}
      {{- if $wantsToken }}
      authorization:
        credentials: {name: {{ $scraper }}, key: token}
      {{- else }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      {{- end }}
      tlsConfig:
        {{- .tlsConfig | default (dict "insecureSkipVerify" true) | toYaml | nindent 8 }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.alerts }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "berth.metadata" (merge (dict "labels" .labels) $here) }}
spec:
  {{- $alerts := $.Files.Get "files/alerts.yaml" | replace `job="berth"` (printf "job=%q" $name) }}
  {{- if $.Values.shadow }}
    {{- /* A shadow neither leads nor places pods, so only the alerts about reading the cluster apply. */}}
    {{- $group := first (fromYaml $alerts).groups }}
    {{- $kept := list }}
    {{- range $group.rules }}
      {{- if has .alert (list "BerthViewIsStale" "BerthCannotReadResource") }}{{ $kept = append $kept . }}{{ end }}
    {{- end }}
    {{- $alerts = dict "groups" (list (set $group "rules" $kept)) | toYaml }}
  {{- end }}
  {{- trim $alerts | nindent 2 }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
{{- $own := dict "title" (print "Berth: " $name) "uid" (print "berth-" (sha256sum $name | trunc 12)) }}
{{- $dashboard := $.Files.Get "files/dashboard.json" | replace `job=\"berth\"` (printf `job=\"%s\"` $name) | fromJson }}
---
apiVersion: v1
kind: ConfigMap
{{ include "berth.metadata" (merge (dict "labels" .labels "suffix" ".dashboard") $here) }}
data:
  {{ $name }}.json: {{ merge $own $dashboard | toJson | quote }}
{{- end }}
{{- end }}
