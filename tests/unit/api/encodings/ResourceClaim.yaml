apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  creationTimestamp: "2026-12-29T12:20:55Z"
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
  uid: 81731292-c3f0-4d50-9fcb-f09bc4f0c08b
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
    allocationTimestamp: "2026-01-01T12:00:00Z"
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
      - bindingConditions:
        - Attached
        bindingFailureConditions:
        - Failed
        consumedCapacity:
          memory: 4Gi
        device: shared
        driver: gpu.example.test
        pool: pool
        request: some/two
        shareID: 0a1b2c3d-0000-4000-8000-0123456789ab
        tolerations:
        - effect: NoExecute
          key: hot
          operator: Equal
          tolerationSeconds: 60
          value: very
    nodeSelector:
      nodeSelectorTerms:
      - matchFields:
        - key: metadata.name
          operator: In
          values:
          - n1
  devices:
  - conditions:
    - lastTransitionTime: "2026-01-01T12:00:00Z"
      message: ready
      observedGeneration: 1
      reason: Done
      status: "True"
      type: Attached
    device: shared
    driver: gpu.example.test
    pool: pool
    shareID: 0a1b2c3d-0000-4000-8000-0123456789ab
  reservedFor:
  - name: web-0
    resource: pods
    uid: "1"
