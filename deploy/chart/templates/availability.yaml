{{- /* No pod waits for a shadow, so it needs no protection, and must preempt nothing. */ -}}
{{- if not .Values.shadow -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "berth.namespacedMetadata" . }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "berth.selector" . | nindent 6 }}
---
# Without this, renewals share a queue with Berth's own Bindings, and a burst could cost it the Lease.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
{{ include "berth.metadata" (dict "root" . "suffix" "-leader-election") }}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 200
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: {{ include "berth.name" . }}
            namespace: {{ quote .Release.Namespace }}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [{{ quote .Release.Namespace }}]
          verbs: [create, get, update]
{{- if not .Values.priorityClassName }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
{{ include "berth.metadata" (dict "root" .) }}
value: 1000000000
description: For Berth's own pods, so that the pods it places cannot preempt it.
{{- end }}
{{- end }}
