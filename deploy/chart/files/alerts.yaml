# The chart replaces the job's name with the release's.
groups:
  - name: berth
    rules:
      - alert: BerthHasNoLeader
        expr: max by (job) (leader_election_master_status{job="berth"}) == 0 or absent(leader_election_master_status{job="berth"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica is known to lead, so pods that name this scheduler stay pending.
          description: Check that Berth's pods run and are scraped, then look for "Cannot use the lease" in their logs.
      - alert: BerthViewIsStale
        expr: berth_watch_stale_seconds{job="berth",resource=~"pods|nodes"} > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot watch {{ $labels.resource }}, and decides nothing meanwhile."
          description: Look for "Cannot watch" in its log.
      - alert: BerthCannotReadResource
        expr: max by (job, resource) (berth_api_missing{job="berth"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Berth cannot read {{ $labels.resource }}, so pods that depend on them wait."
          description: The log names the RBAC rule that it needs.
      - alert: BerthAttemptsFail
        expr: >-
          sum by (job) (rate(scheduler_schedule_attempts_total{job="berth",result="error"}[5m]))
          / sum by (job) (rate(scheduler_schedule_attempts_total{job="berth"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the attempts to place a pod end in an error.
          description: The pods' PodScheduled conditions give the cause.
      # A standby holds all its pending pods in `active`, so only the leader's queue tells.
      - alert: BerthIsBehind
        expr: >-
          scheduler_pending_pods{job="berth",queue="active"} > 100
          and on (instance) leader_election_master_status{job="berth"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 100 pods have been waiting for a decision.
          description: Check the API server's latency, extenders, --kube-api-qps and Berth's CPU.
      # A long wait is normal in a queue that asks for more than its share.
      - alert: BerthQueueIsStarved
        expr: >-
          max by (job, kind, queue) (berth_queue_longest_wait_seconds{job="berth",queue!="root"}) > 3600
          unless on (job, kind, queue) berth_queue_demand{job="berth"} > berth_queue_share{job="berth"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A job in {{ $labels.queue }} has waited for over an hour, although that queue is within its share."
          description: Run berth queue with the queue's name to see what the job waits for.
      - alert: BerthSharesADevice
        expr: sum by (job) (increase(berth_device_collisions_total{job="berth"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Berth and another scheduler gave away the same device.
          description: Find the pod with the event SchedulingCollision, and delete it or the other.
      - alert: BerthCollides
        expr: >-
          sum by (job) (increase(berth_collisions_total{job="berth"}[30m])
          and on (instance) leader_election_master_status{job="berth"} == 1) > 3
        labels: {severity: warning}
        annotations:
          summary: Berth and another scheduler keep giving away the same room.
          description: See the SchedulingCollision events. Raise Yield's maxWait, or give Berth a pool of its own.
