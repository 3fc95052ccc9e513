# A StatefulSet whose claims wait for the scheduler: Berth chooses each pod's node and volume together.
# The two volumes stand in for a provisioner. With one, drop them and name its class in the claim template.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: berth-example
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: berth-example-1
spec:
  storageClassName: berth-example
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  hostPath: {path: /tmp/berth-example-1}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: berth-example-2
spec:
  storageClassName: berth-example
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  hostPath: {path: /tmp/berth-example-2}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: store
spec:
  replicas: 2
  podManagementPolicy: Parallel
  serviceName: store
  selector:
    matchLabels: {app: store}
  template:
    metadata:
      labels: {app: store}
    spec:
      schedulerName: berth
      containers:
        - name: store
          image: registry.k8s.io/pause:3.10
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        storageClassName: berth-example
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
