{{- $name := include "berth.name" . -}}
{{- $here := dict "root" . "namespace" .Release.Namespace -}}
{{- $reader := dict "root" . "suffix" ":metrics-reader" "accounts" .Values.monitoring.scrapers -}}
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

{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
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
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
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
  {{- $.Files.Get "files/alerts.yaml" | replace `job="berth"` (printf "job=%q" $name) | trim | nindent 2 }}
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
