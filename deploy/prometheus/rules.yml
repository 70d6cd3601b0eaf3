groups:
  - name: headrace.recording
    rules:
      # The share of time that a stage is busy. Workers that share a device add up.
      - record: stage:headrace_stage_busy_seconds:rate5m
        expr: rate(headrace_stage_busy_seconds_total[5m])

      # The share of a stage's work that hides behind another's; absent while it has none.
      - record: stage:headrace_stage_overlapped_per_busy:ratio_rate5m
        expr: >
          rate(headrace_stage_overlapped_seconds_total[5m])
          / (rate(headrace_stage_busy_seconds_total[5m]) > 0)

      - record: stage:headrace_stage_bytes:rate5m
        expr: rate(headrace_stage_bytes_total[5m])

      - record: pool:headrace_memory_used_per_budget:ratio
        expr: headrace_memory_used_bytes / (headrace_memory_budget_bytes > 0)

      - record: instance:headrace_job_overlap_ratio:mean30m
        expr: >
          rate(headrace_job_overlap_ratio_sum[30m])
          / (rate(headrace_job_overlap_ratio_count[30m]) > 0)

      # Of the jobs that have ended by themselves, so not those that were cancelled.
      - record: instance:headrace_jobs_failed_per_ended:ratio_rate15m
        expr: >
          sum without (state) (rate(headrace_jobs_total{state="failed"}[15m]))
          / (sum without (state) (rate(headrace_jobs_total{state!="cancelled"}[15m])) > 0)

  - name: headrace.alerts
    rules:
      # Jobs of a few tiles cannot overlap, so this is only for jobs of over a second on average.
      - alert: HeadraceLowOverlap
        expr: >
          instance:headrace_job_overlap_ratio:mean30m < 0.5
          and increase(headrace_job_duration_seconds_sum[30m])
            > increase(headrace_job_duration_seconds_count[30m])
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Jobs on {{ $labels.instance }} have a mean overlap of {{ $value | humanizePercentage }}.
          description: The status page says what would help each job. Check that buffers is not 1.

      - alert: HeadraceJobStalled
        expr: >
          sum without (state) (headrace_jobs{state="running"}) > 0
          unless sum without (stage, device) (stage:headrace_stage_busy_seconds:rate5m) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Jobs are running on {{ $labels.instance }}, but no data moves.
          description: Look for a file system that hangs, or a job that waits for a pipe.

      - alert: HeadraceQueueGrowing
        expr: >
          headrace_jobs{state="queued"} > 10
          and deriv(headrace_jobs{state="queued"}[10m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The queue of {{ $labels.instance }} keeps growing, and holds {{ $value }} jobs.
          description: Jobs arrive faster than they end. At max_queued_jobs they will be refused.

      - alert: HeadraceJobsFailing
        expr: >
          instance:headrace_jobs_failed_per_ended:ratio_rate15m > 0.2
          and sum without (state) (increase(headrace_jobs_total{state="failed"}[15m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of recent jobs on {{ $labels.instance }} have failed."
          description: The status page and the log give each job's error.

      - alert: HeadraceWorkerRestarted
        expr: increase(headrace_worker_restarts_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A worker on {{ $labels.instance }} was lost and replaced.
          description: The log gives the cause. Look in the kernel's log for Xid errors and the OOM killer.

      - alert: HeadraceWorkerDown
        expr: headrace_workers{state="down"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A worker on {{ $labels.instance }} cannot start.
          description: The log gives the cause. Its device may be missing, or another program may hold its memory.

      - alert: HeadraceDatabaseUnwritable
        expr: headrace_database_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The daemon on {{ $labels.instance }} cannot write its queue.
          description: No job is accepted or ends until it can. Check the state directory's disk.

      - alert: HeadraceDown
        expr: up{job="headrace"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The daemon on {{ $labels.instance }} does not answer.
          description: Its jobs resume from their checkpoints when it starts again.
