apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  creationTimestamp: "2026-12-29T12:20:55Z"
  generation: 1
  name: selected
  resourceVersion: "224"
  uid: 9f0e4f0a-8b16-4274-8aa4-899302bcc2bc
spec:
  devices: null
  driver: gpu.example.test
  nodeSelector:
    nodeSelectorTerms:
    - matchExpressions:
      - key: zone
        operator: In
        values:
        - a
        - b
  pool:
    generation: 1
    name: selected
    resourceSliceCount: 1
