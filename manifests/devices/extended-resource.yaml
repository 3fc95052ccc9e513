# A pod requests a resource that no node offers. A class answers to its name, so Berth makes a claim for the pod.
# The slices stand in for a driver's, which would name its node. These are offered to all, so they suit any cluster.
# No driver prepares them, so on a real node a pod that gets one is bound but does not start.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: accelerator.example.com
spec:
  extendedResourceName: example.com/accelerator
  selectors:
    - cel:
        expression: device.driver == "accelerator.example.com"
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: gpu-accelerators
spec:
  driver: accelerator.example.com
  allNodes: true
  pool: {name: gpu, generation: 1, resourceSliceCount: 1}
  devices:
    - name: accelerator-0
    - name: accelerator-1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: render
spec:
  replicas: 1
  selector:
    matchLabels: {app: render}
  template:
    metadata:
      labels: {app: render}
    spec:
      schedulerName: berth
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: {example.com/accelerator: 1}
