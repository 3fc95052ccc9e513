{{- if .Values.namespaceOptIn -}}
{{- if .Values.shadow }}
  {{- fail "namespaceOptIn: it cannot be combined with shadow, in which Berth would leave those pods pending" }}
{{- end }}
{{- $api := "" }}
{{- range list "v1alpha1" "v1beta1" "v1" }}
  {{- $candidate := print "admissionregistration.k8s.io/" . }}
  {{- if $.Capabilities.APIVersions.Has (print $candidate "/MutatingAdmissionPolicy") }}{{ $api = $candidate }}{{ end }}
{{- end }}
{{- if not $api }}
  {{- fail (print "namespaceOptIn: the cluster does not serve MutatingAdmissionPolicy. It needs Kubernetes 1.36, or 1.32 "
      "with that feature gate and its API turned on. With helm template, add "
      "--api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy, or the version that the cluster serves") }}
{{- end }}
{{- $label := "berth/scheduler-name" }}
{{- $names := include "berth.servedNames" . | fromJsonArray }}
{{- range $names }}
  {{- if not (regexMatch "^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$" (. | default "" | toString)) }}
    {{- fail (printf "namespaceOptIn: the scheduler name %q cannot be the value of a label" (. | default "" | toString)) }}
  {{- end }}
{{- end -}}
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
{{ include "berth.metadata" (dict "root" .) }}
spec:
  # If the policy fails, the pod is created as it was, and the default scheduler places it.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  # The exclusions are here, so that no other binding can get round them.
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
    namespaceSelector:
      matchExpressions:
        - {key: {{ $label }}, operator: In, values: {{ toJson $names }}}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ list "kube-system" .Release.Namespace | uniq | toJson }}}
    objectSelector:
      matchExpressions:
        # The pods of every release of Berth.
        - {key: app.kubernetes.io/name, operator: NotIn, values: [berth]}
        # The server fills in default-scheduler before admission, so a pod needs a label to ask for it.
        - {key: {{ $label }}, operator: NotIn, values: [default-scheduler]}
  matchConditions:
    - name: names-no-other-scheduler
      expression: object.spec.?schedulerName.orValue('') in ['', 'default-scheduler']
    - name: names-no-node
      expression: object.spec.?nodeName.orValue('') == ''
    - name: is-not-of-a-daemon-set
      expression: "!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet')"
    - name: is-not-a-mirror-pod
      expression: "!('kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({}))"
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: 'add', path: '/spec/schedulerName', value: namespaceObject.metadata.labels['{{ $label }}']}]
---
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicyBinding
{{ include "berth.metadata" (dict "root" .) }}
spec:
  policyName: {{ include "berth.name" . }}
{{- end }}
