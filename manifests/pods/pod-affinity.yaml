# The web server must share a node with its cache, and the batch job must not. So the job waits if there is only one node.
apiVersion: v1
kind: Pod
metadata:
  name: cache
  labels: {app: cache}
spec:
  schedulerName: berth
  containers:
    - {name: app, image: registry.k8s.io/pause:3.10}
---
apiVersion: v1
kind: Pod
metadata:
  name: near-cache
spec:
  schedulerName: berth
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {app: cache}
  containers:
    - {name: web, image: registry.k8s.io/pause:3.10}
---
apiVersion: v1
kind: Pod
metadata:
  name: far-from-cache
spec:
  schedulerName: berth
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {app: cache}
  containers:
    - {name: batch, image: registry.k8s.io/pause:3.10}
