apiVersion: scheduling.k8s.io/v1
globalDefault: true
kind: PriorityClass
metadata:
  creationTimestamp: "2026-12-29T12:20:54Z"
  generation: 1
  name: patient
  resourceVersion: "204"
  uid: 2b7ba5be-b23e-4cad-bdb7-56023d40c45d
preemptionPolicy: Never
value: -5
