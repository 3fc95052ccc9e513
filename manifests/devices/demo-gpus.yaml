# Four GPUs, for claim.yaml and template.yaml.
# The slices stand in for a driver's, which would name its node. These are offered to all, so they suit any cluster.
# No driver prepares them, so on a real node a pod that gets one is bound but does not start.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.example.com
spec:
  selectors:
    - cel:
        expression: device.driver == "gpu.example.com"
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: gpu
spec:
  driver: gpu.example.com
  allNodes: true
  pool: {name: gpu, generation: 1, resourceSliceCount: 1}
  devices:
    - name: gpu-0
      attributes: {numa: {int: 0}}
      capacity: {memory: {value: 24Gi}}
    - name: gpu-1
      attributes: {numa: {int: 0}}
      capacity: {memory: {value: 80Gi}}
    - name: gpu-2
      attributes: {numa: {int: 1}}
      capacity: {memory: {value: 80Gi}}
    - name: gpu-3
      attributes: {numa: {int: 1}}
      capacity: {memory: {value: 80Gi}}
