# Production deserves 16 GPUs. The two teams of research share the rest 3 to 1.
# It needs the definitions in deploy/volcano-crds.yaml, and its jobs wait until there are nodes of 8 GPUs.
# Try it with: berth queue -f manifests/gpu/nodes.yaml -f manifests/queues.yaml
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: production}
spec:
  deserved: {nvidia.com/gpu: "16"}
  capability: {nvidia.com/gpu: "24"}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: language}
spec: {parent: research, weight: 3}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: vision}
spec: {parent: research, weight: 1}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: serve}
spec: {queue: production, minMember: 2}
---
apiVersion: batch/v1
kind: Job
metadata: {name: serve}
spec:
  parallelism: 2
  template:
    metadata:
      annotations: {scheduling.k8s.io/group-name: serve}
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: {nvidia.com/gpu: "8"}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: pretrain}
spec: {queue: language, minMember: 4}
---
apiVersion: batch/v1
kind: Job
metadata: {name: pretrain}
spec:
  parallelism: 4
  template:
    metadata:
      annotations: {scheduling.k8s.io/group-name: pretrain}
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: {nvidia.com/gpu: "8"}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: segment}
spec: {queue: vision, minMember: 3}
---
apiVersion: batch/v1
kind: Job
metadata: {name: segment}
spec:
  parallelism: 3
  template:
    metadata:
      annotations: {scheduling.k8s.io/group-name: segment}
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: {nvidia.com/gpu: "8"}
