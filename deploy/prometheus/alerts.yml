# Alert rules for a coordinator that Prometheus scrapes as the job "muster". See docs/monitoring.md.
groups:
  - name: muster
    rules:
      - alert: MusterCoordinatorDown
        # On Kubernetes, a pod that is gone or pending is no target at all.
        expr: up{job="muster"} == 0 or absent(up{job="muster"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The coordinator does not answer, so no job can start, end or recover.
      - alert: MusterCannotStoreState
        expr: muster_state_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The coordinator's disk is full or failing, and submissions are refused.
      - alert: MusterWorldStalled
        expr: muster_world_stall_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: World {{ $labels.world }} has waited for 5 minutes. The status page says for whom.
      - alert: MusterJobCannotRecover
        expr: muster_job_workers == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Job {{ $labels.id }} has had no workers for 10 minutes.
      - alert: MusterKeepsLosingMembers
        expr: increase(muster_members_lost_total[30m]) > 5
        labels: {severity: warning}
        annotations:
          summary: More than 5 processes were lost in half an hour. The coordinator's log names them.
      - alert: MusterCheckFoundFaults
        expr: muster_check_findings > 0
        labels: {severity: warning}
        annotations:
          summary: The last check has findings of kind {{ $labels.kind }}.
