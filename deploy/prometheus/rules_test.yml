# promtool test rules rules_test.yml
# In each case the instance `bad` has the trouble, and the others only come near it.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: the stages' shares and rates
    interval: 1m
    input_series:
      - {series: 'headrace_stage_busy_seconds_total{stage="read"}', values: 0+30x10}
      - {series: 'headrace_stage_overlapped_seconds_total{stage="read"}', values: 0+15x10}
      - {series: 'headrace_stage_busy_seconds_total{stage="write"}', values: 7x10}
      - {series: 'headrace_stage_overlapped_seconds_total{stage="write"}', values: 7x10}
      - {series: 'headrace_stage_bytes_total{stage="read"}', values: 0+6000x10}
      - {series: 'headrace_memory_used_bytes{pool="host"}', values: 25x10}
      - {series: 'headrace_memory_budget_bytes{pool="host"}', values: 100x10}
    promql_expr_test:
      - expr: '{__name__=~"(stage|pool):.*"}'
        eval_time: 10m
        exp_samples:
          - {labels: 'stage:headrace_stage_busy_seconds:rate5m{stage="read"}', value: 0.5}
          - {labels: 'stage:headrace_stage_busy_seconds:rate5m{stage="write"}', value: 0}
          - {labels: 'stage:headrace_stage_overlapped_per_busy:ratio_rate5m{stage="read"}', value: 0.5}
          - {labels: 'stage:headrace_stage_bytes:rate5m{stage="read"}', value: 100}
          - {labels: 'pool:headrace_memory_used_per_budget:ratio{pool="host"}', value: 0.25}

  - name: low overlap, but not of brief jobs
    interval: 1m
    input_series:
      - {series: 'headrace_job_overlap_ratio_sum{instance="bad"}', values: 0+0.25x40}
      - {series: 'headrace_job_overlap_ratio_count{instance="bad"}', values: 0+1x40}
      - {series: 'headrace_job_duration_seconds_sum{instance="bad"}', values: 0+50x40}
      - {series: 'headrace_job_duration_seconds_count{instance="bad"}', values: 0+1x40}
      - {series: 'headrace_job_overlap_ratio_sum{instance="good"}', values: 0+0.9x40}
      - {series: 'headrace_job_overlap_ratio_count{instance="good"}', values: 0+1x40}
      - {series: 'headrace_job_duration_seconds_sum{instance="good"}', values: 0+50x40}
      - {series: 'headrace_job_duration_seconds_count{instance="good"}', values: 0+1x40}
      - {series: 'headrace_job_overlap_ratio_sum{instance="brief"}', values: 0x40}
      - {series: 'headrace_job_overlap_ratio_count{instance="brief"}', values: 0+1000x40}
      - {series: 'headrace_job_duration_seconds_sum{instance="brief"}', values: 0+5x40}
      - {series: 'headrace_job_duration_seconds_count{instance="brief"}', values: 0+1000x40}
    alert_rule_test:
      - {alertname: HeadraceLowOverlap, eval_time: 10m}
      - alertname: HeadraceLowOverlap
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: bad, severity: info}
            exp_annotations:
              summary: Jobs on bad have a mean overlap of 25%.
              description: The status page says what would help each job. Check that buffers is not 1.

  - name: a stalled job, but not a busy or an idle daemon
    interval: 1m
    input_series:
      - {series: 'headrace_jobs{instance="bad",state="running"}', values: 1x30}
      - {series: 'headrace_stage_busy_seconds_total{instance="bad",stage="read",device="cpu"}', values: 0+60x9 540x20}
      - {series: 'headrace_jobs{instance="busy",state="running"}', values: 1x30}
      - {series: 'headrace_stage_busy_seconds_total{instance="busy",stage="read",device="cpu"}', values: 0+60x30}
      - {series: 'headrace_stage_busy_seconds_total{instance="busy",stage="write",device="cpu"}', values: 0x30}
      - {series: 'headrace_jobs{instance="idle",state="running"}', values: 0x30}
      - {series: 'headrace_stage_busy_seconds_total{instance="idle",stage="read",device="cpu"}', values: 5x30}
    alert_rule_test:
      - {alertname: HeadraceJobStalled, eval_time: 20m}
      - alertname: HeadraceJobStalled
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: Jobs are running on bad, but no data moves.
              description: Look for a file system that hangs, or a job that waits for a pipe.

  - name: a growing queue, but not a large batch that drains
    interval: 1m
    input_series:
      - {series: 'headrace_jobs{instance="bad",state="queued"}', values: 0+5x40}
      - {series: 'headrace_jobs{instance="batch",state="queued"}', values: 0 10000-50x39}
    alert_rule_test:
      - {alertname: HeadraceQueueGrowing, eval_time: 20m}
      - alertname: HeadraceQueueGrowing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: bad, state: queued, severity: warning}
            exp_annotations:
              summary: The queue of bad keeps growing, and holds 200 jobs.
              description: Jobs arrive faster than they end. At max_queued_jobs they will be refused.

  - name: failures, but not a lone one, nor a few among many
    interval: 1m
    input_series:
      - {series: 'headrace_jobs_total{instance="bad",state="failed"}', values: 0+1x20}
      - {series: 'headrace_jobs_total{instance="bad",state="succeeded"}', values: 0+1x20}
      - {series: 'headrace_jobs_total{instance="bad",state="cancelled"}', values: 0+9x20}
      - {series: 'headrace_jobs_total{instance="lone",state="failed"}', values: 0x10 1x9}
      - {series: 'headrace_jobs_total{instance="many",state="failed"}', values: 0+1x20}
      - {series: 'headrace_jobs_total{instance="many",state="succeeded"}', values: 0+99x20}
    alert_rule_test:
      - alertname: HeadraceJobsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: 50% of recent jobs on bad have failed.
              description: The status page and the log give each job's error.

  - name: a worker's restart, but not the daemon's
    interval: 1m
    input_series:
      - {series: 'headrace_worker_restarts_total{instance="bad"}', values: 0x4 1x25}
      - {series: 'headrace_worker_restarts_total{instance="upgraded"}', values: 3x4 0x25}
    alert_rule_test:
      - alertname: HeadraceWorkerRestarted
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: A worker on bad was lost and replaced.
              description: The log gives the cause. Look in the kernel's log for Xid errors and the OOM killer.
      - {alertname: HeadraceWorkerRestarted, eval_time: 30m}

  - name: outages, but not brief ones
    interval: 1m
    input_series:
      - {series: 'headrace_workers{instance="bad",state="down"}', values: 1x10}
      - {series: 'headrace_workers{instance="brief",state="down"}', values: 0x9 1}
      - {series: 'headrace_workers{instance="idle",state="asleep"}', values: 1x10}
      - {series: 'headrace_database_writable{instance="bad"}', values: 0x10}
      - {series: 'headrace_database_writable{instance="brief"}', values: 1x9 0}
      - {series: 'up{instance="bad",job="headrace"}', values: 0x10}
      - {series: 'up{instance="brief",job="headrace"}', values: 1x9 0}
      - {series: 'up{instance="other",job="node"}', values: 0x10}
    alert_rule_test:
      - alertname: HeadraceWorkerDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, state: down, severity: critical}
            exp_annotations:
              summary: A worker on bad cannot start.
              description: The log gives the cause. Its device may be missing, or another program may hold its memory.
      - alertname: HeadraceDatabaseUnwritable
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: The daemon on bad cannot write its queue.
              description: No job is accepted or ends until it can. Check the state directory's disk.
      - alertname: HeadraceDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, job: headrace, severity: critical}
            exp_annotations:
              summary: The daemon on bad does not answer.
              description: Its jobs resume from their checkpoints when it starts again.
