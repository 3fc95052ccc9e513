# kubectl apply -k deploy, or name this folder under `resources` in an overlay that sets `images`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - berth.yaml
