apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  creationTimestamp: "2026-12-29T12:20:56Z"
  generation: 1
  name: everywhere
  resourceVersion: "226"
  uid: 24b798a9-bf7f-410c-a8fb-e312ebb3fdb1
spec:
  allNodes: true
  devices: null
  driver: gpu.example.test
  pool:
    generation: 1
    name: everywhere
    resourceSliceCount: 1
