{{- if .Values.installVolcanoCRDs }}
{{- range $path, $_ := .Files.Glob "files/volcano-crds/*.yaml" }}
---
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
