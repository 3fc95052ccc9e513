# No node may hold two more of these replicas than another. Tainted nodes are left out of that comparison.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata: {name: spread-1, labels: {app: spread}}
    spec: &replica
      schedulerName: berth
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels: {app: spread}
      containers:
        - {name: app, image: registry.k8s.io/pause:3.10}
  - apiVersion: v1
    kind: Pod
    metadata: {name: spread-2, labels: {app: spread}}
    spec: *replica
  - apiVersion: v1
    kind: Pod
    metadata: {name: spread-3, labels: {app: spread}}
    spec: *replica
