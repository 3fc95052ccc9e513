apiVersion: scheduling.k8s.io/v1
globalDefault: true
kind: PriorityClass
metadata:
  creationTimestamp: "2026-12-25T10:33:32Z"
  generation: 1
  name: patient
  resourceVersion: "200"
  uid: 7cb57288-a4f2-478f-ab1e-eb28bef313a8
preemptionPolicy: Never
value: -5
