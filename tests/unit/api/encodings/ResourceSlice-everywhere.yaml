apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  creationTimestamp: "2026-12-25T15:34:47Z"
  generation: 1
  name: everywhere
  resourceVersion: "222"
  uid: 3fc7cebf-d1d2-4102-864f-efbfbefb88ac
spec:
  allNodes: true
  devices: null
  driver: gpu.example.test
  pool:
    generation: 1
    name: everywhere
    resourceSliceCount: 1
