{{/* The name of nearly every object. A release's name has at most 53 characters, so this fits a Service's. */}}
{{- define "berth.name" -}}
{{- if regexMatch "^berth(-|$)" .Release.Name }}{{ .Release.Name }}{{ else }}berth-{{ .Release.Name }}{{ end -}}
{{- end }}

{{- define "berth.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{/* Not empty on OpenShift. */}}
{{- define "berth.isOpenShift" -}}
{{- $detected := .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
{{- if kindIs "bool" .Values.openShift | ternary .Values.openShift $detected }}true{{ end }}
{{- end }}

{{/* Takes `root`, and optionally a `suffix` for the name, a `namespace` and more `labels`. */}}
{{- define "berth.metadata" -}}
metadata:
  name: {{ include "berth.name" .root }}{{ .suffix | default "" }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- merge (include "berth.selector" .root | fromYaml) (.labels | default dict) | toYaml | nindent 4 }}
{{- end }}

{{- define "berth.namespacedMetadata" -}}
{{ include "berth.metadata" (dict "root" . "namespace" .Release.Namespace) }}
{{- end }}

{{/* Binds the role of the same name. Takes what berth.metadata does, and optionally other `accounts` than Berth's. */}}
{{- define "berth.binding" -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" -}}
{{- $own := dict "name" (include "berth.name" .root) "namespace" .root.Release.Namespace -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "berth.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $own.name }}{{ .suffix | default "" }}
subjects:
  {{- range .accounts | default (list $own) }}
  - kind: ServiceAccount
    name: {{ quote .name }}
    namespace: {{ quote .namespace }}
  {{- end }}
{{- end }}
