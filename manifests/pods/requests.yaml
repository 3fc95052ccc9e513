# A pod opts in with schedulerName. It fits a node whose allocatable resources, less the requests of the pods
# already there, cover its own requests.
apiVersion: v1
kind: Pod
metadata:
  name: requests
spec:
  schedulerName: berth
  containers:
    - name: app
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: 500m, memory: 512Mi}
