{{- $cluster := dict "root" . -}}
{{- $lease := dict "root" . "namespace" .Release.Namespace -}}
{{- $authentication := dict "root" . "namespace" "kube-system" "suffix" ":authentication" -}}
{{- $wholeNodes := false -}}
{{- range (include "berth.config" . | fromJson).extenders }}{{ $wholeNodes = or $wholeNodes (not .nodeCacheCapable) }}{{ end -}}
{{- $consolidates := false -}}
{{- range (include "berth.config" . | fromJson).profiles }}
  {{- $plugins := (. | default dict).plugins | default dict }}
  {{- $everywhere := has "Consolidation" (include "berth.pluginNames" $plugins.multiPoint | fromJson).enabled }}
  {{- /* The plugin runs if it is on at either of its extension points. */}}
  {{- range list $plugins.preEnqueue $plugins.filter }}
    {{- $names := include "berth.pluginNames" . | fromJson }}
    {{- $disabled := or (has "Consolidation" $names.disabled) (has "*" $names.disabled) }}
    {{- $consolidates = or $consolidates (has "Consolidation" $names.enabled) (and $everywhere (not $disabled)) }}
  {{- end }}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
{{ include "berth.namespacedMetadata" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "berth.metadata" $cluster }}
rules:
  # What Berth caches: the kinds in src/api/kinds.c.
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceslices]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups, priorityclasses, workloads]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, queues]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [elasticquotas, podgroups]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [list, watch]
  # What `berth explain` reads besides, when it is run in Berth's pod.
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [list]
  {{- if .Values.shadow }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  {{- else }}
  # Placing a pod, and saying why not.
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # Settling a Binding that got no reply, and preempting.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, delete]
  # Handing a claim over to the volume controller or a provisioner.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [patch]
  # Allocating devices. From Kubernetes 1.36, the server also checks resourceclaims/binding.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaims/binding, resourceclaims/status]
    verbs: [patch, update]
  # A claim that the server will not patch is read, and updated.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get]
  # The claim of a pod whose extended resources a DeviceClass meets.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create, delete]
  # Reporting on gangs and quotas.
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups/status]
    verbs: [patch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [elasticquotas/status, podgroups/status]
    verbs: [patch]
  # Volcano defines its PodGroup without a status subresource, but other definitions may have one.
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, podgroups/status, queues/status]
    verbs: [patch]
  {{- end }}
  # Checking who asks for /metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- if and $consolidates (not .Values.shadow) }}
  # For the plugin Consolidation.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  {{- end }}
  {{- if $wholeNodes }}
  # For extenders that are sent whole nodes.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  {{- end }}
  {{- with .Values.extraRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
{{ include "berth.binding" $cluster }}
{{- if not .Values.shadow }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "berth.metadata" $lease }}
rules:
  # RBAC cannot confine `create` to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "berth.name" . }}]
    verbs: [get, update]
---
{{ include "berth.binding" $lease }}
{{- end }}
{{- if not .Values.authenticationSkipLookup }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "berth.metadata" $authentication }}
rules:
  # The authorities of scrapers' client certificates.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [get]
---
{{ include "berth.binding" $authentication }}
{{- end }}
