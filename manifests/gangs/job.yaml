# Four workers that start together or not at all. It needs the PodGroup definition in deploy/crds.yaml.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: train
  namespace: default
spec:
  minMember: 4
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: default
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    metadata:
      labels:
        scheduling.x-k8s.io/pod-group: train
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: worker
          image: registry.k8s.io/pause:3.10
          resources:
            requests: {cpu: 250m, memory: 64Mi}
