# Alerts for the two jobs in prometheus.yaml. The times and thresholds are a start; fit them to your cluster.
groups:
  - name: offergate
    rules:
      - alert: OffergateDown
        expr: up{job="offergate"} == 0 unless ignoring (instance) offergate_leader == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The gateway cannot be scraped, and no other leads. No worker is launched or replaced.

      - alert: OffergateStandbyDown
        expr: up{job="offergate"} == 0 and ignoring (instance) offergate_leader == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The gateway cannot be scraped. Another leads, with one standby fewer.

      - alert: OffergateHasNoLeader
        expr: max without (instance) (offergate_leader) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No gateway leads, so no worker is launched or replaced. GET /readyz gives the cause.

      - alert: OffergateCannotStore
        expr: offergate_store_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The gateway cannot store changes. Check the disk of its data folder, or its PostgreSQL.

      # A gateway that cannot store leaves its master, which is not the master's fault.
      - alert: OffergateHasNoMaster
        expr: offergate_master_connected == 0 and offergate_store_writable == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The gateway is not subscribed to a Mesos master. GET /readyz gives the cause.

      - alert: OffergateBug
        expr: increase(offergate_core_bugs_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: The scheduler met a bug of its own and started again. Please report it with the log.

      - alert: OffergateBusy
        expr: rate(offergate_core_round_seconds_sum[5m]) > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The scheduler's thread is busy over 80% of the time, so requests and launches wait.

  # Only the leader has these metrics, so a failover moves them to another instance.
  - name: offergate-work
    rules:
      - alert: OffergateWorkersFailing
        expr: sum without (state, instance) (increase(offergate_workers_ended_total{state=~"failed|lost"}[15m])) > 10
        labels: {severity: warning}
        annotations:
          summary: Over 10 workers failed or were lost in 15 minutes. GET /v1/events names them.

      - alert: OffergateWorkersUnreachable
        expr: offergate_workers{state="unreachable"} > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The master cannot reach the agents of {{ $value }} worker(s).

      - alert: OffergateWorkersWaiting
        expr: offergate_workers{state="pending"} > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Workers have been waiting for 30 minutes. Each pool's status.reasons says why.

      - alert: OffergateTeamBelowGuarantee
        expr: >-
          offergate_team_gpus_waiting > 0
          and offergate_team_gpus_used + offergate_team_gpus_waiting <= offergate_team_gpus_guaranteed
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Team {{ $labels.team }} waits for {{ $value }} GPU(s) that are within its guarantee.

      - alert: OffergateOrphans
        expr: offergate_orphans > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} task(s) run outside any pool. Adopt or kill those in GET /v1/orphans."

      - alert: OffergateDrainStuck
        expr: offergate_drain_workers > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The drain of {{ $labels.hostname }} has {{ $value }} worker(s) left after 30 minutes.

      - alert: OffergateWorkerNotScraped
        expr: up{job="offergate-workers"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.worker }} on {{ $labels.hostname }} does not answer on its metrics port.

  # Each has the labels `application` and `owner`, by which Alertmanager can route it to its team.
  - name: offergate-applications
    rules:
      - alert: OffergateApplicationFailed
        expr: offergate_application_phase{phase="failed"} == 1
        labels: {severity: critical}
        annotations:
          summary: >-
            Application {{ $labels.application }}{{ with $labels.owner }} of {{ . }}{{ end }}
            has failed, and is not tried again. See `offergate why {{ $labels.application }}`.

      # It waits for twice the default upgrade_timeout, so that an upgrade and its rollback pass in silence.
      - alert: OffergateApplicationDown
        expr: >-
          offergate_application_up == 0
          unless ignoring (phase) offergate_application_phase{phase=~"suspended|finished|failed"}
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: >-
            Application {{ $labels.application }}{{ with $labels.owner }} of {{ . }}{{ end }}
            has not run for 10 minutes. See `offergate why {{ $labels.application }}`.

      # The `and` also ends the alert of an application that has been deleted.
      - alert: OffergateApplicationRestarting
        expr: >-
          sum without (instance) (increase(offergate_application_restarts_total[30m])) >= 3
          and ignoring (instance, phase) offergate_application_phase{phase=~"starting|running|upgrading"}
        labels: {severity: warning}
        annotations:
          summary: >-
            Application {{ $labels.application }}{{ with $labels.owner }} of {{ . }}{{ end }}
            has restarted 3 times or more in 30 minutes. See `offergate events {{ $labels.application }}`.

      - alert: OffergateApplicationNotCheckpointing
        expr: >-
          (offergate_application_checkpoint_failures >= 3 or offergate_application_checkpoint_overdue == 1)
          unless ignoring (phase) offergate_application_phase{phase=~"suspended|finished|failed"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            Application {{ $labels.application }}{{ with $labels.owner }} of {{ . }}{{ end }}
            completes no checkpoints. See `offergate why {{ $labels.application }}`.

      - alert: OffergateApplicationRolledBack
        expr: >-
          offergate_application_rolled_back == 1
          unless ignoring (phase) offergate_application_phase{phase=~"suspended|finished|failed"}
        labels: {severity: warning}
        annotations:
          summary: >-
            Application {{ $labels.application }}{{ with $labels.owner }} of {{ . }}{{ end }}
            was rolled back to an earlier version. See `offergate history {{ $labels.application }}`.

      - alert: OffergateSavepointFailed
        expr: >-
          offergate_application_savepoint_failed == 1
          unless ignoring (phase) offergate_application_phase{phase=~"suspended|finished|failed"}
        labels: {severity: warning}
        annotations:
          summary: >-
            Application {{ $labels.application }}{{ with $labels.owner }} of {{ . }}{{ end }}
            could not take its last savepoint. See `offergate why {{ $labels.application }}`.
