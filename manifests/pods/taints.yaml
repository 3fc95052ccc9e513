# A taint keeps ordinary pods off the demo's GPU node. This pod tolerates it. A toleration only allows a node, so the
# pod also prefers that one by its label. In a cluster that has no such node, it runs on another.
apiVersion: v1
kind: Pod
metadata:
  name: trainer
spec:
  schedulerName: berth
  tolerations:
    - {key: example.com/gpu, operator: Exists, effect: NoSchedule}
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          preference:
            matchExpressions:
              - {key: accelerator, operator: Exists}
  containers:
    - name: app
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: 100m, memory: 64Mi}
