# A GPU for each replica. `berth simulate` makes the pods and their claims; the demo's cluster has no controllers to do so.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: any-gpu
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.example.com
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: inference
spec:
  replicas: 2
  selector:
    matchLabels: {app: inference}
  template:
    metadata:
      labels: {app: inference}
    spec:
      schedulerName: berth
      resourceClaims:
        - {name: gpu, resourceClaimTemplateName: any-gpu}
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            claims:
              - name: gpu
