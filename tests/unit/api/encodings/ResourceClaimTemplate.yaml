apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  creationTimestamp: "2026-12-25T15:34:47Z"
  name: one-gpu
  namespace: default
  resourceVersion: "218"
  uid: 35675b55-de93-4c7d-8344-48d673b83420
spec:
  metadata: {}
  spec:
    devices:
      constraints:
      - distinctAttribute: gpu.example.test/model
      requests:
      - exactly:
          allocationMode: ExactCount
          capacity:
            requests:
              memory: 1Gi
          count: 1
          deviceClassName: gpu
        name: exact
      - firstAvailable:
        - allocationMode: ExactCount
          capacity:
            requests:
              memory: 1Gi
          count: 1
          deviceClassName: gpu
          name: share
        name: either
