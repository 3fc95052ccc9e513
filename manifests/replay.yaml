# Two nodes of 8 GPUs, two teams, and a morning of their jobs, for berth simulate --replay.
apiVersion: v1
kind: Node
metadata: {name: gpu-1}
status:
  allocatable: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 8}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-2}
status:
  allocatable: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 8}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research}
spec: {weight: 3}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: product}
spec: {weight: 1}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: sweep}
spec: {minMember: 1, queue: research}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  creationTimestamp: "2026-01-05T09:00:00Z"
  annotations: {berth/run-time: 40m}
spec:
  parallelism: 6
  completions: 12
  template:
    metadata:
      annotations: {scheduling.k8s.io/group-name: sweep}
    spec:
      schedulerName: berth
      restartPolicy: Never
      activeDeadlineSeconds: 3600
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: {nvidia.com/gpu: 2}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: evaluate}
spec: {minMember: 1, queue: product}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: evaluate
  creationTimestamp: "2026-01-05T09:00:00Z"
  annotations: {berth/run-time: 25m}
spec:
  parallelism: 8
  completions: 24
  template:
    metadata:
      annotations: {scheduling.k8s.io/group-name: evaluate}
    spec:
      schedulerName: berth
      restartPolicy: Never
      activeDeadlineSeconds: 1800
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: {nvidia.com/gpu: 1}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: pretrain}
spec: {minMember: 2, queue: research}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
  creationTimestamp: "2026-01-05T09:30:00Z"
  annotations: {berth/run-time: 2h}
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations: {scheduling.k8s.io/group-name: pretrain}
    spec:
      schedulerName: berth
      restartPolicy: Never
      activeDeadlineSeconds: 10800
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: {nvidia.com/gpu: 8}
