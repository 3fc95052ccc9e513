# When pods queue, those of higher priority are placed first. The class is in ../priority-classes.yaml.
apiVersion: v1
kind: Pod
metadata:
  name: priority
spec:
  schedulerName: berth
  priorityClassName: example-urgent
  containers:
    - name: app
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: 100m, memory: 64Mi}
