# berth --config manifests/scheduler-config.yaml
# The format is kube-scheduler's own. A pod picks a profile with spec.schedulerName.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: false
profiles:
  # The default plugins, which favour the emptiest node.
  - schedulerName: berth

  # Favours the fullest node, and GPUs count most, so that whole machines stay free for large jobs.
  - schedulerName: berth-batch
    plugins:
      score:
        # These two would outweigh the packing.
        disabled:
          - name: NodeResourcesBalancedAllocation
          - name: PodTopologySpread
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: MostAllocated
            resources:
              - {name: cpu, weight: 1}
              - {name: memory, weight: 1}
              - {name: example.com/gpu, weight: 5}
