apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  creationTimestamp: "2026-12-25T15:34:47Z"
  finalizers:
  - resource.kubernetes.io/delete-protection
  name: gpus
  namespace: default
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: Pod
    name: web-0
    uid: "1"
  resourceVersion: "216"
  uid: cdcbd519-23ed-4df8-b2d8-ad2db7a03703
spec:
  devices:
    config:
    - opaque:
        driver: gpu.example.test
        parameters:
          sharing:
            slices:
            - 1
            - 2
      requests:
      - some
    constraints:
    - matchAttribute: gpu.example.test/model
      requests:
      - some/two
    requests:
    - firstAvailable:
      - allocationMode: ExactCount
        count: 2
        deviceClassName: gpu
        name: two
        selectors:
        - cel:
            expression: "true"
      - allocationMode: All
        deviceClassName: gpu
        name: all
      name: some
    - exactly:
        adminAccess: true
        allocationMode: ExactCount
        count: 3
        deviceClassName: gpu
        selectors:
        - cel:
            expression: 1 < 2
      name: watch
status:
  allocation:
    devices:
      config:
      - opaque:
          driver: gpu.example.test
          parameters:
            sharing:
              slices:
              - 1
              - 2
        requests:
        - some
        source: FromClaim
      results:
      - adminAccess: true
        device: plain
        driver: gpu.example.test
        pool: pool
        request: watch
    nodeSelector:
      nodeSelectorTerms:
      - matchFields:
        - key: metadata.name
          operator: In
          values:
          - n1
  reservedFor:
  - name: web-0
    resource: pods
    uid: "1"
