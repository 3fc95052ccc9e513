apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-12-29T12:20:54Z"
  labels:
    app: web
    build: "0123"
    empty: ""
    enabled: "yes"
  name: n1
  resourceVersion: "206"
  uid: 78b377a0-14ca-4399-9e58-0ee7e5b46599
spec:
  taints:
  - effect: NoSchedule
    key: gpu
  - effect: NoExecute
    key: team
    value: a
  unschedulable: true
status:
  allocatable:
    cpu: 3500m
    example.com/gpu: "2"
    memory: 1536Mi
    pods: "110"
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  images:
  - names:
    - web:1
    - web@sha256:0
    sizeBytes: 5000000000
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
