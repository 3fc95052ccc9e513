# This pod fits nowhere. Its PodScheduled condition and a FailedScheduling event say why, and Berth tries it again
# as soon as a node could take it.
apiVersion: v1
kind: Pod
metadata:
  name: too-big
spec:
  schedulerName: berth
  containers:
    - name: app
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: "4096", memory: 1Gi}
