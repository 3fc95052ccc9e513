{{/* The text of the value `config`. */}}
{{- define "berth.givenText" -}}
{{- if and .Values.config (kindIs "string" .Values.config) }}
  {{- .Values.config }}
{{- else }}
  {{- $header := dict "apiVersion" "kubescheduler.config.k8s.io/v1" "kind" "KubeSchedulerConfiguration" }}
  {{- merge (deepCopy (.Values.config | default dict)) $header | toYaml | printf "%s\n" }}
{{- end }}
{{- end }}

{{/* The configuration in that text, as JSON. Like Berth, it passes over documents of other kinds. */}}
{{- define "berth.givenConfig" -}}
{{- $found := dict }}
{{- $cause := "it holds no KubeSchedulerConfiguration" }}
{{- range regexSplit "(?m)^---" (include "berth.givenText" . | trimPrefix "\ufeff") -1 }}
  {{- $document := fromYaml . }}
  {{- if eq (toString $document.kind) "KubeSchedulerConfiguration" }}{{ $found = $document }}{{ end }}
  {{- $cause = $document.Error | default $cause }}
{{- end }}
{{- if not $found }}{{ fail (print "config: " $cause) }}{{ end }}
{{- toJson $found }}
{{- end }}

{{/* The name for its only profile; empty if its profiles keep their own. */}}
{{- define "berth.givenName" -}}
{{- $profiles := (include "berth.givenConfig" . | fromJson).profiles | default (list dict) }}
{{- if and .Values.schedulerName (gt (len $profiles) 1) }}
  {{- fail "schedulerName: config has several profiles, so name them there" }}
{{- else if eq .Values.schedulerName "default-scheduler" }}
  {{- fail "schedulerName: default-scheduler is taken by the scheduler that places Berth's own pods" }}
{{- else if or .Values.schedulerName (not (first $profiles).schedulerName) }}
  {{- .Values.schedulerName | default (include "berth.name" .) }}
{{- end }}
{{- end }}

{{/* Berth's configuration, as JSON: the given one, with a profile for each of extraSchedulerNames. */}}
{{- define "berth.config" -}}
{{- $config := include "berth.givenConfig" . | fromJson }}
{{- if .Values.extraSchedulerNames }}
  {{- $profiles := $config.profiles | default (list dict) }}
  {{- with include "berth.givenName" . }}{{ $_ := set (first $profiles) "schedulerName" . }}{{ end }}
  {{- $served := list }}
  {{- range $profiles }}{{ $served = append $served .schedulerName }}{{ end }}
  {{- range .Values.extraSchedulerNames }}
    {{- if eq . "default-scheduler" }}
      {{- fail "extraSchedulerNames: default-scheduler is taken by the scheduler that places Berth's own pods" }}
    {{- else if not (has . $served) }}
      {{- $profiles = append $profiles (set (deepCopy (first $profiles)) "schedulerName" .) }}
    {{- end }}
  {{- end }}
  {{- $_ := set $config "profiles" $profiles }}
{{- end }}
{{- toJson $config }}
{{- end }}

{{/* Given what a profile says of one extension point, the names in its `enabled` and `disabled`, as JSON. */}}
{{- define "berth.pluginNames" -}}
{{- $names := dict }}
{{- range $key := list "enabled" "disabled" }}
  {{- $found := list }}
  {{- range get ($ | default dict) $key | default list }}{{ $found = append $found .name }}{{ end }}
  {{- $_ := set $names $key $found }}
{{- end }}
{{- toJson $names }}
{{- end }}

{{/* The text of Berth's configuration file. */}}
{{- define "berth.configText" -}}
{{- if .Values.extraSchedulerNames }}
  {{- include "berth.config" . | fromJson | toYaml | printf "%s\n" }}
{{- else }}
  {{- include "berth.givenText" . }}
{{- end }}
{{- end }}

{{/* The name to give with --scheduler-name; empty if the configuration's profiles keep their own. */}}
{{- define "berth.schedulerName" -}}
{{- if not .Values.extraSchedulerNames }}{{ include "berth.givenName" . }}{{ end }}
{{- end }}

{{/* Every name that the release serves, as a JSON list. */}}
{{- define "berth.servedNames" -}}
{{- $names := list }}
{{- with include "berth.schedulerName" . }}
  {{- $names = list . }}
{{- else }}
  {{- range (include "berth.config" . | fromJson).profiles }}{{ $names = append $names .schedulerName }}{{ end }}
{{- end }}
{{- toJson $names }}
{{- end }}

{{- define "berth.args" -}}
{{- $args := list "--config=/etc/berth/config.yaml" (printf "--secure-port=%d" (int .Values.port)) }}
{{- if .Values.shadow }}
  {{- $args = append $args "--shadow" }}
{{- else }}
  {{- $args = append $args "--leader-elect=true" }}
  {{- $args = append $args (print "--leader-elect-resource-namespace=" .Release.Namespace) }}
  {{- $args = append $args (print "--leader-elect-resource-name=" (include "berth.name" .)) }}
{{- end }}
{{- if .Values.authenticationSkipLookup }}{{ $args = append $args "--authentication-skip-lookup" }}{{ end }}
{{- with include "berth.schedulerName" . }}{{ $args = append $args (print "--scheduler-name=" .) }}{{ end }}
{{- with .Values.strategy }}{{ $args = append $args (print "--strategy=" .) }}{{ end }}
{{- with .Values.nodePool }}{{ $args = append $args (print "--node-selector=" .) }}{{ end }}
{{- range .Values.extraArgs }}
  {{- if regexMatch "^--(config|secure-port|leader-elect(-resource-name(space)?)?)(=|$)" . }}
    {{- fail (printf "extraArgs: the chart sets %s, and its probes and permissions rely on that" (splitList "=" . | first)) }}
  {{- else if regexMatch "^--shadow(=|$)" . }}
    {{- fail "extraArgs: set the value shadow in place of --shadow, since the permissions and alerts depend on it" }}
  {{- end }}
{{- end }}
{{- /* The kubelet would expand $(NAME); it reads $$ as $. */}}
{{- concat $args .Values.extraArgs | toYaml | replace "$" "$$" }}
{{- end }}
