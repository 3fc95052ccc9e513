apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  creationTimestamp: "2026-12-29T12:20:54Z"
  generation: 1
  name: local
  resourceVersion: "211"
  uid: af8d2f39-2ca7-4b86-a9f5-943d0f64ba0b
spec:
  devices:
  - attributes:
      cores:
        int: -4
      ecc:
        bool: true
      model:
        string: "0123"
      other.example.test/firmware:
        version: 1.2.3
    capacity:
      memory:
        value: 80Gi
    name: plain
  - name: tainted
    taints:
    - effect: NoExecute
      key: hot
      timeAdded: "2026-12-29T12:20:54Z"
      value: very
  - consumesCounters:
    - counterSet: card
      counters:
        cores:
          value: "1"
    name: part
  - bindingConditions:
    - Attached
    bindingFailureConditions:
    - Failed
    name: late
  - bindsToNode: true
    name: tied
  - allowMultipleAllocations: true
    capacity:
      cores:
        requestPolicy:
          default: "3"
          validRange:
            max: "7"
            min: "1"
            step: "2"
        value: "9"
      memory:
        requestPolicy:
          default: 1Gi
          validValues:
          - 1Gi
          - 4Gi
        value: 8Gi
    name: shared
  driver: gpu.example.test
  nodeName: n1
  pool:
    generation: 7
    name: pool
    resourceSliceCount: 2
  sharedCounters:
  - counters:
      cores:
        value: "4"
    name: card
