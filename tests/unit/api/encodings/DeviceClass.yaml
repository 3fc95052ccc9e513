apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  creationTimestamp: "2026-12-29T12:20:55Z"
  generation: 1
  name: gpu
  resourceVersion: "213"
  uid: 6424dee9-20c5-4981-af93-808139898206
spec:
  config:
  - opaque:
      driver: gpu.example.test
      parameters:
        mode: fast
  extendedResourceName: example.com/gpu
  selectors:
  - cel:
      expression: device.driver != ""
