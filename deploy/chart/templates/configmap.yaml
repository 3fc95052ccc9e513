apiVersion: v1
kind: ConfigMap
{{ include "berth.namespacedMetadata" . }}
data:
  {{- dict "config.yaml" (include "berth.configText" .) | toYaml | nindent 2 }}
