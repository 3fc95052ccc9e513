# Two large GPUs on one NUMA node. Of those in demo-gpus.yaml, only gpu-2 and gpu-3 will do.
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: large-pair
spec:
  devices:
    requests:
      - name: gpus
        exactly:
          deviceClassName: gpu.example.com
          count: 2
          selectors:
            - cel:
                expression: device.capacity["gpu.example.com"].memory.isGreaterThan(quantity("40Gi"))
    constraints:
      - matchAttribute: gpu.example.com/numa
---
apiVersion: v1
kind: Pod
metadata:
  name: fine-tune
spec:
  schedulerName: berth
  resourceClaims:
    - {name: gpus, resourceClaimName: large-pair}
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        claims:
          - name: gpus
