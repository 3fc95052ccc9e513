# A pod that needs a whole GPU node, for berth simulate --fill.
apiVersion: v1
kind: Pod
metadata:
  name: train-8-gpu
spec:
  schedulerName: berth
  containers:
    - name: train
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: "88", memory: 700Gi}
        limits: {nvidia.com/gpu: "8"}
