# Prometheus alert rules for schemalog. docs/operations.md says what to do about each.
# They take one job for one registry, and expect the jobs' names to begin with "schemalog".
groups:
  - name: schemalog
    rules:
      - alert: SchemalogDown
        expr: up{job=~"schemalog.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"

      - alert: SchemalogUnavailable
        expr: >-
          max by (job) (up{job=~"schemalog.*"}) == 0
          or max by (job) (schemalog_ready) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.job }} is ready"

      - alert: SchemalogNotReady
        expr: schemalog_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not following the log"

      - alert: SchemalogNoLeader
        expr: max by (job) (schemalog_has_leader) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has no leader, so writes fail"

      - alert: SchemalogSeveralLeaders
        expr: sum by (job) (schemalog_leader) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} replicas of {{ $labels.job }} claim to lead"

      - alert: SchemalogLeaderFlapping
        expr: max by (job) (increase(schemalog_leader_changes_total[15m])) > 6
        labels: {severity: warning}
        annotations:
          summary: "The leader of {{ $labels.job }} keeps changing"

      - alert: SchemalogWritesImpaired
        expr: schemalog_impaired == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} serves reads but may fail writes"

      - alert: SchemalogUnfenced
        expr: schemalog_unfenced == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The broker would not stop {{ $labels.instance }} from writing once deposed"

      - alert: SchemalogLagging
        expr: schemalog_log_lag_records > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value }} records behind the log"

      - alert: SchemalogErrors
        expr: >-
          sum by (job) (rate(schemalog_requests_total{status=~"5..", status!="501"}[5m]))
          / sum by (job) (rate(schemalog_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} fails {{ $value | humanizePercentage }} of its requests"

      - alert: SchemalogSlowReads
        expr: >-
          histogram_quantile(0.99, sum by (job, instance, le)
          (rate(schemalog_request_duration_seconds_bucket{route="GET /schemas/ids/{id}", status="200"}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is slow to fetch schemas by ID"

      - alert: SchemalogSlowCommits
        expr: >-
          histogram_quantile(0.9, sum by (job, instance, le) (rate(schemalog_commit_duration_seconds_bucket[10m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The log is slow to acknowledge the writes of {{ $labels.instance }}"

      - alert: SchemalogSkippedRecords
        expr: max by (job) (schemalog_skipped_records) > max by (job) (schemalog_skipped_records offset 1h)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has met new records that it cannot use"

      - alert: SchemalogFileRefused
        expr: schemalog_file_stale == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused a change to its {{ $labels.file }}"

      - alert: SchemalogCallsRefused
        expr: >-
          sum by (job) (rate(schemalog_denials_total[10m]))
          + sum by (job) (rate(schemalog_refusals_total{reason!="unavailable"}[10m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} keeps refusing callers"

      - alert: SchemalogSightingsUnshared
        expr: schemalog_sightings_unshared == 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} cannot share who uses what"
