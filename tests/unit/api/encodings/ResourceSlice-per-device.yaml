apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  creationTimestamp: "2026-12-29T12:20:55Z"
  generation: 1
  name: per-device
  resourceVersion: "222"
  uid: 1ca73502-b466-4c88-ac97-b379eeffe40a
spec:
  devices:
  - name: local
    nodeName: n1
  - name: selected
    nodeSelector:
      nodeSelectorTerms:
      - matchExpressions:
        - key: zone
          operator: In
          values:
          - a
          - b
  - allNodes: true
    name: everywhere
  driver: gpu.example.test
  perDeviceNodeSelection: true
  pool:
    generation: 1
    name: per-device
    resourceSliceCount: 1
