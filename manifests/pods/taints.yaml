# A taint keeps ordinary pods off the GPU node. This pod tolerates it, and asks for a GPU as an extended resource.
apiVersion: v1
kind: Pod
metadata:
  name: trainer
spec:
  schedulerName: berth
  tolerations:
    - {key: example.com/gpu, operator: Exists, effect: NoSchedule}
  containers:
    - name: app
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: "2", memory: 8Gi}
        limits: {example.com/gpu: "1"}
