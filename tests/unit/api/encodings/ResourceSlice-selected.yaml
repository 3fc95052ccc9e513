apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  creationTimestamp: "2026-12-25T15:34:47Z"
  generation: 1
  name: selected
  resourceVersion: "220"
  uid: 9b2ab930-d534-44c7-811a-d0eb5f70e1b9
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
