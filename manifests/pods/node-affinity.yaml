# Required node affinity rules nodes out. Preferred affinity only ranks those that remain.
# NotIn also accepts a node that has no such label.
apiVersion: v1
kind: Pod
metadata:
  name: avoids-hdd
spec:
  schedulerName: berth
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: disk, operator: NotIn, values: [hdd]}
  containers:
    - name: app
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: 100m, memory: 64Mi}
---
apiVersion: v1
kind: Pod
metadata:
  name: prefers-ssd
spec:
  schedulerName: berth
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          preference:
            matchExpressions:
              - {key: disk, operator: In, values: [ssd]}
  containers:
    - name: app
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: 100m, memory: 64Mi}
