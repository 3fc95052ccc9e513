image:
  # No image is published: build one, and push it or load it onto the nodes.
  repository: berth
  # Empty means the chart's appVersion.
  tag: ""
  # "sha256:...". It wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
# As in a pod: [{name: my-registry}]
imagePullSecrets: []

# The spec.schedulerName to serve. Empty means the profiles in `config`, else the Deployment's name:
# `berth` for the release berth, `berth-batch` for the release batch.
schedulerName: ""
# More names to serve, each with a copy of the first profile, for operators whose name is fixed: [volcano, yunikorn]
extraSchedulerNames: []
# default, pack, gpu, first-fit or most-free. Empty leaves the scores to `config`.
strategy: ""
# The nodes that Berth may place pods on, as in `kubectl get nodes -l`. Empty means all.
nodePool: ""
# A KubeSchedulerConfiguration: a map, or a file's text by `--set-file config=FILE`.
config: null
# More flags, such as ["-v=2"].
extraArgs: []
# For files that `config` or `extraArgs` name, such as an extender's certificates.
extraVolumes: []
extraVolumeMounts: []
# More rules for Berth's ClusterRole.
extraRules: []

# Only compare Berth's choices with the present scheduler's, with one replica and a role that cannot write.
shadow: false
# Give Berth the new pods of each namespace with the label berth/scheduler-name=NAME, where NAME is one that it serves.
# The cluster must serve MutatingAdmissionPolicy. docs/run/adopting.md describes both values.
namespaceOptIn: false

# Let the cluster choose the pods' user and group. Null means true if the cluster serves security.openshift.io/v1.
openShift: null
# Put no Role in kube-system, which GKE Autopilot refuses. Scrapers then need a token, or --client-ca-file in extraArgs.
authenticationSkipLookup: false

# The definitions of PodGroup and ElasticQuota. Leave it off if scheduler-plugins or another release has installed them.
# They stay when the release goes.
installCRDs: false
# Those of Volcano's PodGroup, Queue and HyperNode, for a cluster that never had Volcano. They stay too.
installVolcanoCRDs: false

replicas: 2
port: 10259
# Enough for 5,000 nodes, 50,000 running pods and 200 new ones a second. docs/performance.md has the formula.
# There are no limits: memory grows with the cluster, and a throttled leader renews its Lease late.
resources:
  requests:
    cpu: 100m
    memory: 64Mi

# Where Berth's own pods run. The default scheduler places them.
nodeSelector: {}
tolerations: []
podAnnotations: {}
# Empty means a PriorityClass of the release's own, with the highest value that a user may give.
priorityClassName: ""

# Render the Namespace too, for `helm template`. With `helm install`, use --create-namespace instead.
renderNamespace: false

monitoring:
  # ServiceAccounts that may read /metrics: [{name: prometheus, namespace: monitoring}]
  scrapers: []
  # These two need the Prometheus Operator. `labels` are what its selectors look for.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
    # Empty means no verification, as Berth's certificate is self-signed unless --tls-cert-file gives one.
    tlsConfig: {}
    # Scrape with the token of a ServiceAccount that the chart makes, from a Secret, in place of Prometheus' own token
    # file. Null means true on OpenShift, which refuses the file.
    createToken: null
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
