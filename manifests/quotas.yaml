# Each team is guaranteed 8 cores, and may borrow 4 more until the other wants them back.
# It needs the ElasticQuota definition in deploy/crds.yaml.
apiVersion: v1
kind: Namespace
metadata:
  name: research
---
apiVersion: v1
kind: Namespace
metadata:
  name: product
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: research
  namespace: research
spec:
  min: {cpu: "8", memory: 32Gi}
  max: {cpu: "12", memory: 48Gi}
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: product
  namespace: product
spec:
  min: {cpu: "8", memory: 32Gi}
  max: {cpu: "12", memory: 48Gi}
