# Required node affinity rules nodes out. Preferred affinity only ranks those that remain.
apiVersion: v1
kind: Pod
metadata:
  name: needs-ssd
spec:
  schedulerName: berth
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: disk, operator: In, values: [ssd]}
  containers:
    - name: app
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: 500m, memory: 1Gi}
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
        requests: {cpu: 500m, memory: 1Gi}
