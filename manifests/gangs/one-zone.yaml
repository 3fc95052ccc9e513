# A gang that needs no PodGroup: labels name it and give its minimum. All three pods go into one zone if one has
# room. With berth/required-topology they would wait otherwise, and so for ever where no node has a zone label.
apiVersion: batch/v1
kind: Job
metadata:
  name: solver
spec:
  completions: 3
  parallelism: 3
  template:
    metadata:
      labels:
        pod-group.scheduling.sigs.k8s.io/name: solver
        pod-group.scheduling.sigs.k8s.io/min-available: "3"
      annotations:
        berth/preferred-topology: topology.kubernetes.io/zone
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: rank
          image: registry.k8s.io/pause:3.10
          resources:
            requests: {cpu: 250m, memory: 64Mi}
