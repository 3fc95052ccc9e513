apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  creationTimestamp: "2026-12-29T12:20:55Z"
  name: one-gpu
  namespace: default
  resourceVersion: "218"
  uid: ea136de0-4efc-48fe-89d6-bda4f55c1e88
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
          tolerations:
          - effect: NoExecute
            key: hot
            operator: Equal
            tolerationSeconds: 60
            value: very
        name: exact
      - firstAvailable:
        - allocationMode: ExactCount
          capacity:
            requests:
              memory: 1Gi
          count: 1
          deviceClassName: gpu
          name: share
          tolerations:
          - effect: NoExecute
            key: hot
            operator: Equal
            tolerationSeconds: 60
            value: very
        name: either
