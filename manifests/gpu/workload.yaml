# A mixed workload: 24 GPUs in ones and twos, and 80 cores for pods that need no GPU.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 24
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      schedulerName: berth
      containers:
        - name: web
          image: registry.k8s.io/pause:3.10
          resources:
            requests: {cpu: "2", memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: etl
spec:
  replicas: 4
  selector:
    matchLabels: {app: etl}
  template:
    metadata:
      labels: {app: etl}
    spec:
      schedulerName: berth
      containers:
        - name: etl
          image: registry.k8s.io/pause:3.10
          resources:
            requests: {cpu: "8", memory: 32Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: inference
spec:
  replicas: 16
  selector:
    matchLabels: {app: inference}
  template:
    metadata:
      labels: {app: inference}
    spec:
      schedulerName: berth
      containers:
        - name: inference
          image: registry.k8s.io/pause:3.10
          resources:
            requests: {cpu: "4", memory: 32Gi}
            limits: {nvidia.com/gpu: "1"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: finetune
spec:
  replicas: 4
  selector:
    matchLabels: {app: finetune}
  template:
    metadata:
      labels: {app: finetune}
    spec:
      schedulerName: berth
      containers:
        - name: finetune
          image: registry.k8s.io/pause:3.10
          resources:
            requests: {cpu: "16", memory: 128Gi}
            limits: {nvidia.com/gpu: "2"}
