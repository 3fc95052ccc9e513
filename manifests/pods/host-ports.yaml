# These two want the same port of their node, so they never share one. The second waits if there is only one node.
apiVersion: v1
kind: Pod
metadata:
  name: ingress-1
spec:
  schedulerName: berth
  containers:
    - name: app
      image: registry.k8s.io/pause:3.10
      ports:
        - {containerPort: 8080, hostPort: 8080}
---
apiVersion: v1
kind: Pod
metadata:
  name: ingress-2
spec:
  schedulerName: berth
  containers:
    - name: app
      image: registry.k8s.io/pause:3.10
      ports:
        - {containerPort: 8080, hostPort: 8080}
