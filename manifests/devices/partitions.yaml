# One GPU, offered whole and in halves. Once a half is taken, the whole cannot be given.
# The slices stand in for a driver's, which would name its node. These are offered to all, so they suit any cluster.
# No driver prepares them, so on a real node a pod that gets one is bound but does not start.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: mig.example.com
spec:
  selectors:
    - cel:
        expression: device.driver == "mig.example.com"
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: gpu-counters
spec:
  driver: mig.example.com
  allNodes: true
  pool: {name: gpu, generation: 1, resourceSliceCount: 2}
  sharedCounters:
    - name: gpu-0
      counters: {memory: {value: 80Gi}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: gpu-partitions
spec:
  driver: mig.example.com
  allNodes: true
  pool: {name: gpu, generation: 1, resourceSliceCount: 2}
  devices:
    - name: gpu-0-whole
      attributes: {profile: {string: whole}}
      consumesCounters:
        - {counterSet: gpu-0, counters: {memory: {value: 80Gi}}}
    - name: gpu-0-half-0
      attributes: {profile: {string: half}}
      consumesCounters:
        - {counterSet: gpu-0, counters: {memory: {value: 40Gi}}}
    - name: gpu-0-half-1
      attributes: {profile: {string: half}}
      consumesCounters:
        - {counterSet: gpu-0, counters: {memory: {value: 40Gi}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: half-gpu
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: mig.example.com
            selectors:
              - cel:
                  expression: device.attributes["mig.example.com"].profile == "half"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: embedding
spec:
  replicas: 1
  selector:
    matchLabels: {app: embedding}
  template:
    metadata:
      labels: {app: embedding}
    spec:
      schedulerName: berth
      resourceClaims:
        - {name: gpu, resourceClaimTemplateName: half-gpu}
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            claims:
              - name: gpu
