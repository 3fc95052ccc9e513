apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  creationTimestamp: "2026-12-25T15:34:47Z"
  generation: 1
  name: gpu
  resourceVersion: "213"
  uid: 8e900aec-602e-4441-87ac-62d52f83a048
spec:
  config:
  - opaque:
      driver: gpu.example.test
      parameters:
        mode: fast
  selectors:
  - cel:
      expression: device.driver != ""
