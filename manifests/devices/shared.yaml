# Three notebooks share one GPU. Each asks for 15Gi, which the policy rounds up to 20Gi.
# The slices stand in for a driver's, which would name its node. These are offered to all, so they suit any cluster.
# No driver prepares them, so on a real node a pod that gets one is bound but does not start.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: shared.example.com
spec:
  selectors:
    - cel:
        expression: device.driver == "shared.example.com"
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: gpu-shared
spec:
  driver: shared.example.com
  allNodes: true
  pool: {name: gpu, generation: 1, resourceSliceCount: 1}
  devices:
    - name: gpu-0
      allowMultipleAllocations: true
      capacity:
        memory:
          value: 80Gi
          requestPolicy:
            default: 80Gi
            validRange: {min: 10Gi, step: 10Gi}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: gpu-share
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: shared.example.com
            capacity:
              requests: {memory: 15Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notebook
spec:
  replicas: 3
  selector:
    matchLabels: {app: notebook}
  template:
    metadata:
      labels: {app: notebook}
    spec:
      schedulerName: berth
      resourceClaims:
        - {name: gpu, resourceClaimTemplateName: gpu-share}
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            claims:
              - name: gpu
