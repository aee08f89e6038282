# For `promtool test rules`. A series has one value a minute, and `AxN` is A, N + 1 times.
# Each begins with what must not fire the alert, such as a short fault, and then has a fault that must.
rule_files: [../../config/prometheus-alerts.yaml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="offergate"}', values: 1x9 0x1 1x7 0x9}
      - {series: 'up{job="other"}', values: 0x29}
    alert_rule_test:
      - {alertname: OffergateDown, eval_time: 9m}
      - {alertname: OffergateDown, eval_time: 11m}
      - alertname: OffergateDown
        eval_time: 22m
        exp_alerts:
          - exp_labels: {job: offergate, severity: critical}
            exp_annotations:
              summary: The gateway cannot be scraped, and no other leads. No worker is launched or replaced.

  # Gateway a leads and dies, b takes over, and later dies too.
  - interval: 1m
    input_series:
      - {series: 'up{job="offergate", instance="a"}', values: 1x9 0x19}
      - {series: 'up{job="offergate", instance="b"}', values: 1x19 0x9}
      - {series: 'offergate_leader{job="offergate", instance="a"}', values: 1x9 stale}
      - {series: 'offergate_leader{job="offergate", instance="b"}', values: 0x10 1x8 stale}
    alert_rule_test:
      - {alertname: OffergateHasNoLeader, eval_time: 10m}
      - {alertname: OffergateHasNoLeader, eval_time: 11m}
      - {alertname: OffergateStandbyDown, eval_time: 12m}
      - {alertname: OffergateDown, eval_time: 17m}
      - alertname: OffergateStandbyDown
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: offergate, instance: a, severity: warning}
            exp_annotations:
              summary: The gateway cannot be scraped. Another leads, with one standby fewer.
      - {alertname: OffergateStandbyDown, eval_time: 26m}
      - alertname: OffergateDown
        eval_time: 26m
        exp_alerts:
          - exp_labels: {job: offergate, instance: a, severity: critical}
            exp_annotations:
              summary: The gateway cannot be scraped, and no other leads. No worker is launched or replaced.
          - exp_labels: {job: offergate, instance: b, severity: critical}
            exp_annotations:
              summary: The gateway cannot be scraped, and no other leads. No worker is launched or replaced.

  # A standby has no master, which is no fault. Then neither gateway leads.
  - interval: 1m
    input_series:
      - {series: 'offergate_leader{instance="a"}', values: 1x9 0x9}
      - {series: 'offergate_leader{instance="b"}', values: 0x19}
      - {series: 'offergate_store_writable{instance="a"}', values: 1x19}
      - {series: 'offergate_store_writable{instance="b"}', values: 1x19}
      - {series: 'offergate_master_connected{instance="a"}', values: 1x9 stale}
    alert_rule_test:
      - {alertname: OffergateHasNoLeader, eval_time: 9m}
      - {alertname: OffergateHasNoMaster, eval_time: 9m}
      - {alertname: OffergateHasNoMaster, eval_time: 19m}
      - alertname: OffergateHasNoLeader
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No gateway leads, so no worker is launched or replaced. GET /readyz gives the cause.

  # Failures under two leaders add up.
  - interval: 1m
    input_series:
      - {series: 'offergate_workers_ended_total{state="failed", instance="a"}', values: 0x14 6x4 stale}
      - {series: 'offergate_workers_ended_total{state="failed", instance="b"}', values: _x20 0x2 6x4}
    alert_rule_test:
      - {alertname: OffergateWorkersFailing, eval_time: 22m}
      - alertname: OffergateWorkersFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 10 workers failed or were lost in 15 minutes. GET /v1/events names them.

  - interval: 1m
    input_series:
      - {series: offergate_store_writable, values: 1x9 0x9 1x9}
      - {series: offergate_master_connected, values: 1x9 0x19}
    alert_rule_test:
      - {alertname: OffergateCannotStore, eval_time: 9m}
      - alertname: OffergateCannotStore
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The gateway cannot store changes. Check the disk of its data folder, or its PostgreSQL.
      - {alertname: OffergateHasNoMaster, eval_time: 9m}
      - {alertname: OffergateHasNoMaster, eval_time: 19m}
      - alertname: OffergateHasNoMaster
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The gateway is not subscribed to a Mesos master. GET /readyz gives the cause.

  - interval: 1m
    input_series:
      - {series: offergate_core_bugs_total, values: 0x9 1x79}
    alert_rule_test:
      - {alertname: OffergateBug, eval_time: 9m}
      - alertname: OffergateBug
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The scheduler met a bug of its own and started again. Please report it with the log.
      - {alertname: OffergateBug, eval_time: 75m}

  - interval: 1m
    input_series:
      - {series: offergate_core_round_seconds_sum, values: 0+40x29 1200+55x29}
    alert_rule_test:
      - {alertname: OffergateBusy, eval_time: 29m}
      - alertname: OffergateBusy
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The scheduler's thread is busy over 80% of the time, so requests and launches wait.

  - interval: 1m
    input_series:
      - {series: 'offergate_workers_ended_total{state="finished"}', values: 0+50x29}
      - {series: 'offergate_workers_ended_total{state="failed"}', values: 0x9 7x19}
      - {series: 'offergate_workers_ended_total{state="lost"}', values: 0x19 7x9}
    alert_rule_test:
      - {alertname: OffergateWorkersFailing, eval_time: 19m}
      - alertname: OffergateWorkersFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 10 workers failed or were lost in 15 minutes. GET /v1/events names them.

  - interval: 1m
    input_series:
      - {series: 'offergate_workers{state="running"}', values: 9x79}
      - {series: 'offergate_workers{state="unreachable"}', values: 0x9 3x9}
      - {series: 'offergate_workers{state="pending"}', values: 0x39 5x39}
    alert_rule_test:
      - {alertname: OffergateWorkersUnreachable, eval_time: 11m}
      - alertname: OffergateWorkersUnreachable
        eval_time: 12m
        exp_alerts:
          - exp_labels: {state: unreachable, severity: warning}
            exp_annotations:
              summary: The master cannot reach the agents of 3 worker(s).
      - {alertname: OffergateWorkersWaiting, eval_time: 69m}
      - alertname: OffergateWorkersWaiting
        eval_time: 70m
        exp_alerts:
          - exp_labels: {state: pending, severity: info}
            exp_annotations:
              summary: Workers have been waiting for 30 minutes. Each pool's status.reasons says why.

  # The team first waits for nothing, and then for more than its guarantee has left.
  - interval: 1m
    input_series:
      - {series: 'offergate_team_gpus_guaranteed{team="lab"}', values: 8x59}
      - {series: 'offergate_team_gpus_used{team="lab"}', values: 6x59}
      - {series: 'offergate_team_gpus_waiting{team="lab"}', values: 0x19 4x19 2x19}
    alert_rule_test:
      - {alertname: OffergateTeamBelowGuarantee, eval_time: 19m}
      - {alertname: OffergateTeamBelowGuarantee, eval_time: 39m}
      - alertname: OffergateTeamBelowGuarantee
        eval_time: 55m
        exp_alerts:
          - exp_labels: {team: lab, severity: warning}
            exp_annotations:
              summary: Team lab waits for 2 GPU(s) that are within its guarantee.

  - interval: 1m
    input_series:
      - {series: offergate_orphans, values: 0x19 2x19}
    alert_rule_test:
      - {alertname: OffergateOrphans, eval_time: 34m}
      - alertname: OffergateOrphans
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 2 task(s) run outside any pool. Adopt or kill those in GET /v1/orphans.

  - interval: 1m
    input_series:
      - {series: 'offergate_drain_workers{hostname="emptied"}', values: 4x9 0x29}
      - {series: 'offergate_drain_workers{hostname="gpu-7"}', values: 4x9 1x29}
    alert_rule_test:
      - {alertname: OffergateDrainStuck, eval_time: 29m}
      - alertname: OffergateDrainStuck
        eval_time: 30m
        exp_alerts:
          - exp_labels: {hostname: gpu-7, severity: warning}
            exp_annotations:
              summary: The drain of gpu-7 has 1 worker(s) left after 30 minutes.

  # An upgrade takes its whole 5 minutes. Later the job goes down, and in the end the gateway gives it up.
  - interval: 1m
    input_series:
      - {series: 'offergate_application_up{application="clicks", owner="fraud"}', values: 1x4 0x4 1x9 0x29}
      - {series: 'offergate_application_phase{application="clicks", owner="fraud", phase="running"}', values: 1x4 stale _x4 1x9 stale}
      - {series: 'offergate_application_phase{application="clicks", owner="fraud", phase="upgrading"}', values: _x5 1x4 stale}
      - {series: 'offergate_application_phase{application="clicks", owner="fraud", phase="starting"}', values: _x20 1x14 stale}
      - {series: 'offergate_application_phase{application="clicks", owner="fraud", phase="failed"}', values: _x35 1x14}
    alert_rule_test:
      - {alertname: OffergateApplicationDown, eval_time: 9m}
      - {alertname: OffergateApplicationDown, eval_time: 29m}
      - alertname: OffergateApplicationDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {application: clicks, owner: fraud, severity: critical}
            exp_annotations:
              summary: >-
                Application clicks of fraud has not run for 10 minutes.
                See `offergate why clicks`.
      - {alertname: OffergateApplicationFailed, eval_time: 34m}
      - alertname: OffergateApplicationFailed
        eval_time: 35m
        exp_alerts:
          - exp_labels: {application: clicks, owner: fraud, phase: failed, severity: critical}
            exp_annotations:
              summary: >-
                Application clicks of fraud has failed, and is not tried again.
                See `offergate why clicks`.
      - {alertname: OffergateApplicationDown, eval_time: 35m}

  # It never gets past `starting`, on a gateway without tokens and so without owners. A suspended neighbour does not
  # silence it.
  - interval: 1m
    input_series:
      - {series: 'offergate_application_up{application="clicks", owner=""}', values: 0x19}
      - {series: 'offergate_application_phase{application="clicks", owner="", phase="starting"}', values: 1x19}
      - {series: 'offergate_application_up{application="idle", owner=""}', values: 0x19}
      - {series: 'offergate_application_phase{application="idle", owner="", phase="suspended"}', values: 1x19}
    alert_rule_test:
      - {alertname: OffergateApplicationDown, eval_time: 9m}
      - alertname: OffergateApplicationDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {application: clicks, severity: critical}
            exp_annotations:
              summary: >-
                Application clicks has not run for 10 minutes.
                See `offergate why clicks`.

  # A stop whose savepoint hangs.
  - interval: 1m
    input_series:
      - {series: 'offergate_application_up{application="clicks", owner="fraud"}', values: 0x19}
      - {series: 'offergate_application_phase{application="clicks", owner="fraud", phase="upgrading"}', values: 1x19}
    alert_rule_test:
      - alertname: OffergateApplicationDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {application: clicks, owner: fraud, severity: critical}
            exp_annotations:
              summary: >-
                Application clicks of fraud has not run for 10 minutes.
                See `offergate why clicks`.

  # Two restarts are no cause. The third comes under another leader, and then the application is deleted.
  - interval: 1m
    input_series:
      - {series: 'offergate_application_restarts_total{application="clicks", owner="fraud", instance="a"}', values: 0x9 2x9 stale}
      - {series: 'offergate_application_phase{application="clicks", owner="fraud", phase="running", instance="a"}', values: 1x19 stale}
      - {series: 'offergate_application_restarts_total{application="clicks", owner="fraud", instance="b"}', values: _x20 2x4 3x4 stale}
      - {series: 'offergate_application_phase{application="clicks", owner="fraud", phase="running", instance="b"}', values: _x20 1x9 stale}
    alert_rule_test:
      - {alertname: OffergateApplicationRestarting, eval_time: 24m}
      - alertname: OffergateApplicationRestarting
        eval_time: 25m
        exp_alerts:
          - exp_labels: {application: clicks, owner: fraud, severity: warning}
            exp_annotations:
              summary: >-
                Application clicks of fraud has restarted 3 times or more in 30 minutes.
                See `offergate events clicks`.
      - {alertname: OffergateApplicationRestarting, eval_time: 30m}

  # Two checkpoints fail, and one completes. Then all fail, and later they hang instead.
  - interval: 1m
    input_series:
      - {series: 'offergate_application_phase{application="clicks", owner="fraud", phase="running"}', values: 1x39}
      - {series: 'offergate_application_checkpoint_failures{application="clicks", owner="fraud"}', values: 0x4 2x4 3+1x9 0x19}
      - {series: 'offergate_application_checkpoint_overdue{application="clicks", owner="fraud"}', values: 0x29 1x9}
    alert_rule_test:
      - {alertname: OffergateApplicationNotCheckpointing, eval_time: 9m}
      - alertname: OffergateApplicationNotCheckpointing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {application: clicks, owner: fraud, severity: warning}
            exp_annotations:
              summary: >-
                Application clicks of fraud completes no checkpoints.
                See `offergate why clicks`.
      - {alertname: OffergateApplicationNotCheckpointing, eval_time: 29m}
      - alertname: OffergateApplicationNotCheckpointing
        eval_time: 32m
        exp_alerts:
          - exp_labels: {application: clicks, owner: fraud, severity: warning}
            exp_annotations:
              summary: >-
                Application clicks of fraud completes no checkpoints.
                See `offergate why clicks`.

  # A rollback and a failed savepoint, each until the next one goes well.
  - interval: 1m
    input_series:
      - {series: 'offergate_application_phase{application="clicks", owner="fraud", phase="running"}', values: 1x39}
      - {series: 'offergate_application_rolled_back{application="clicks", owner="fraud"}', values: 0x9 1x9 0x19}
      - {series: 'offergate_application_savepoint_failed{application="clicks", owner="fraud"}', values: 0x19 1x9 0x9}
    alert_rule_test:
      - {alertname: OffergateApplicationRolledBack, eval_time: 9m}
      - alertname: OffergateApplicationRolledBack
        eval_time: 10m
        exp_alerts:
          - exp_labels: {application: clicks, owner: fraud, severity: warning}
            exp_annotations:
              summary: >-
                Application clicks of fraud was rolled back to an earlier version.
                See `offergate history clicks`.
      - {alertname: OffergateApplicationRolledBack, eval_time: 20m}
      - {alertname: OffergateSavepointFailed, eval_time: 19m}
      - alertname: OffergateSavepointFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {application: clicks, owner: fraud, severity: warning}
            exp_annotations:
              summary: >-
                Application clicks of fraud could not take its last savepoint.
                See `offergate why clicks`.
      - {alertname: OffergateSavepointFailed, eval_time: 30m}

  # What is suspended or finished is quiet, whatever went wrong before.
  - interval: 1m
    input_series:
      - {series: 'offergate_application_phase{application="idle", owner="fraud", phase="suspended"}', values: 1x19}
      - {series: 'offergate_application_up{application="idle", owner="fraud"}', values: 0x19}
      - {series: 'offergate_application_restarts_total{application="idle", owner="fraud"}', values: 0x4 9x14}
      - {series: 'offergate_application_checkpoint_failures{application="idle", owner="fraud"}', values: 9x19}
      - {series: 'offergate_application_rolled_back{application="idle", owner="fraud"}', values: 1x19}
      - {series: 'offergate_application_savepoint_failed{application="idle", owner="fraud"}', values: 1x19}
      - {series: 'offergate_application_phase{application="done", owner="fraud", phase="finished"}', values: 1x19}
      - {series: 'offergate_application_up{application="done", owner="fraud"}', values: 0x19}
      - {series: 'offergate_application_restarts_total{application="done", owner="fraud"}', values: 0x4 9x14}
      - {series: 'offergate_application_checkpoint_failures{application="done", owner="fraud"}', values: 9x19}
      - {series: 'offergate_application_rolled_back{application="done", owner="fraud"}', values: 1x19}
      - {series: 'offergate_application_savepoint_failed{application="done", owner="fraud"}', values: 1x19}
    alert_rule_test:
      - {alertname: OffergateApplicationFailed, eval_time: 19m}
      - {alertname: OffergateApplicationDown, eval_time: 19m}
      - {alertname: OffergateApplicationRestarting, eval_time: 19m}
      - {alertname: OffergateApplicationNotCheckpointing, eval_time: 19m}
      - {alertname: OffergateApplicationRolledBack, eval_time: 19m}
      - {alertname: OffergateSavepointFailed, eval_time: 19m}

  # A worker is a target before it has opened its port.
  - interval: 1m
    input_series:
      - {series: 'up{job="offergate-workers", worker="web-1", hostname="cpu-3"}', values: 0x2 1x6 0x9}
      - {series: 'up{job="other"}', values: 0x19}
    alert_rule_test:
      - {alertname: OffergateWorkerNotScraped, eval_time: 2m}
      - {alertname: OffergateWorkerNotScraped, eval_time: 9m}
      - alertname: OffergateWorkerNotScraped
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: offergate-workers, worker: web-1, hostname: cpu-3, severity: warning}
            exp_annotations:
              summary: Worker web-1 on cpu-3 does not answer on its metrics port.
