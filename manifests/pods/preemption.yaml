# The last pod will not run in the same cluster as the first, and has a higher priority, so Berth evicts the first. A
# shortage of room does the same, but this works whatever the nodes' size. The class is in ../priority-classes.yaml.
# All Linux nodes have the same label kubernetes.io/os, so as a topology key it means "anywhere".
apiVersion: v1
kind: Pod
metadata:
  name: evicted
  labels: {app: evicted}
spec:
  schedulerName: berth
  nodeSelector: {kubernetes.io/os: linux}
  containers:
    - {name: app, image: registry.k8s.io/pause:3.10}
---
# This pod only fixes the order. It waits for the first, and the last waits for it. It has the last
# one's priority, since a preemptor cannot rely on a pod that it could evict.
apiVersion: v1
kind: Pod
metadata:
  name: bystander
  labels: {app: bystander}
spec:
  schedulerName: berth
  priorityClassName: example-critical
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/os
          labelSelector:
            matchLabels: {app: evicted}
  containers:
    - {name: app, image: registry.k8s.io/pause:3.10}
---
apiVersion: v1
kind: Pod
metadata:
  name: preemptor
spec:
  schedulerName: berth
  priorityClassName: example-critical
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/os
          labelSelector:
            matchLabels: {app: bystander}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/os
          labelSelector:
            matchLabels: {app: evicted}
  containers:
    - {name: app, image: registry.k8s.io/pause:3.10}
