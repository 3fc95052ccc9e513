apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-12-29T12:20:54Z"
  generation: 1
  labels:
    app: web
    build: "0123"
    empty: ""
    enabled: "yes"
  name: web-0
  namespace: default
  ownerReferences:
  - apiVersion: apps/v1
    controller: true
    kind: ReplicaSet
    name: web
    uid: "1"
  resourceVersion: "209"
  uid: 6b2944b4-46ab-4217-86f4-8768a85fe993
spec:
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - preference:
          matchExpressions:
          - key: zone
            operator: In
            values:
            - a
            - b
        weight: 7
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions:
          - key: zone
            operator: In
            values:
            - a
            - b
        - matchFields:
          - key: metadata.name
            operator: NotIn
            values:
            - n2
  containers:
  - env:
    - name: GREETING
      value: "<olá> \U0001F600\n"
    image: web:1
    imagePullPolicy: IfNotPresent
    name: web
    ports:
    - containerPort: 80
      hostIP: 10.0.0.1
      hostPort: 8080
      protocol: TCP
    - containerPort: 81
      hostPort: 8081
      protocol: TCP
    resources:
      limits:
        cpu: "1"
        example.com/gpu: "1"
        memory: "1e9"
      requests:
        cpu: "1"
        example.com/gpu: "1"
        memory: "1e9"
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  initContainers:
  - image: proxy
    imagePullPolicy: Always
    name: proxy
    resources:
      requests:
        cpu: 250m
    restartPolicy: Always
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  nodeSelector:
    disk: ssd
    os: linux
  preemptionPolicy: Never
  priority: -5
  priorityClassName: patient
  resourceClaims:
  - name: shared
    resourceClaimName: gpus
  - name: own
    resourceClaimTemplateName: one-gpu
  - name: needless
    resourceClaimTemplateName: one-gpu
  restartPolicy: Always
  schedulerName: berth
  schedulingGates:
  - name: example.com/wait
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - key: gpu
    operator: Exists
  - effect: NoExecute
    key: team
    value: a
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
  volumes:
  - name: data
    persistentVolumeClaim:
      claimName: data
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-12-29T12:20:54Z"
    message: Scheduling is blocked due to non-empty scheduling gates
    reason: SchedulingGated
    status: "False"
    type: PodScheduled
  extendedResourceClaimStatus:
    requestMappings:
    - containerName: web
      requestName: first
      resourceName: example.com/gpu
    resourceClaimName: web-0-extended
  phase: Pending
  qosClass: Burstable
  resourceClaimStatuses:
  - name: own
    resourceClaimName: web-0-own
  - name: needless
