# What a device driver would publish for the node `gpu` of demo-nodes.yaml. Do not apply it to a real cluster.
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
  nodeName: gpu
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
