# The nodes of deploy/demo. They are API objects with no machine behind them: do not apply them to a real cluster.
apiVersion: v1
kind: Node
metadata:
  name: small
  labels:
    kubernetes.io/hostname: small
    kubernetes.io/os: linux
    disk: hdd
status:
  capacity: {cpu: "2", memory: 4Gi, pods: "110"}
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Node
metadata:
  name: medium
  labels:
    kubernetes.io/hostname: medium
    kubernetes.io/os: linux
    disk: ssd
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Node
metadata:
  name: large
  labels:
    kubernetes.io/hostname: large
    kubernetes.io/os: linux
    disk: hdd
status:
  capacity: {cpu: "16", memory: 64Gi, pods: "110"}
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu
  labels:
    kubernetes.io/hostname: gpu
    kubernetes.io/os: linux
    disk: hdd
    accelerator: gpu
spec:
  taints:
    - {key: example.com/gpu, effect: NoSchedule}
status:
  capacity: {cpu: "8", memory: 32Gi, pods: "110", example.com/gpu: "2"}
  conditions:
    - {type: Ready, status: "True"}
