apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-12-25T10:33:32Z"
  labels:
    app: web
    build: "0123"
    empty: ""
    enabled: "yes"
  name: n1
  resourceVersion: "202"
  uid: ebb9ae8f-7ce8-48af-84be-8c3280f13f61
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
