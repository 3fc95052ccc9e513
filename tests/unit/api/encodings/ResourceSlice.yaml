apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  creationTimestamp: "2026-12-25T15:34:46Z"
  generation: 1
  name: local
  resourceVersion: "211"
  uid: ff380f05-2d8b-48b9-b327-dfdb5d74ab2b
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
    - effect: NoSchedule
      key: hot
      timeAdded: "2026-12-25T15:34:46Z"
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
