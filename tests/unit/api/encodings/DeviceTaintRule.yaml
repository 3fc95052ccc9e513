apiVersion: resource.k8s.io/v1alpha3
kind: DeviceTaintRule
metadata:
  creationTimestamp: "2026-12-29T12:20:55Z"
  generation: 1
  name: hot
  resourceVersion: "220"
  uid: 72e33dea-5a82-4d51-9362-352db80c21ce
spec:
  deviceSelector:
    device: plain
    deviceClassName: gpu
    driver: gpu.example.test
    pool: pool
    selectors:
    - cel:
        expression: device.driver != ""
  taint:
    effect: NoExecute
    key: hot
    timeAdded: "2026-12-29T12:20:55Z"
    value: very
