# The first pod already runs on the node "gpu" and holds its only licence. The second needs that licence and has a
# higher priority, so Berth evicts the first. The class is in ../priority-classes.yaml.
apiVersion: v1
kind: Pod
metadata:
  name: evicted
spec:
  nodeName: gpu
  terminationGracePeriodSeconds: 600
  tolerations:
    - {key: example.com/gpu, operator: Exists}
  containers:
    - name: app
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {example.com/licence: "1"}
---
apiVersion: v1
kind: Pod
metadata:
  name: preemptor
spec:
  schedulerName: berth
  priorityClassName: example-critical
  tolerations:
    - {key: example.com/gpu, operator: Exists}
  containers:
    - name: app
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {example.com/licence: "1"}
