# For `promtool test rules`. Each case checks that its alert is quiet at first, and then fires for the faulty series alone.
rule_files: [../../../deploy/alerts.yml]
evaluation_interval: 1m
tests:
  - name: one replica is gone, and so is something else
    interval: 1m
    input_series:
      - {series: 'up{job="schemalog", instance="a"}', values: 0x40}
      - {series: 'up{job="schemalog", instance="b"}', values: 1x40}
      - {series: 'up{job="other", instance="x"}', values: 0x40}
    alert_rule_test:
      - {alertname: SchemalogDown, eval_time: 1m}
      - alertname: SchemalogDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job: schemalog, instance: a}
            exp_annotations: {summary: "a cannot be scraped"}

  - name: no replica is ready, where another registry still has one
    interval: 1m
    input_series:
      - {series: 'schemalog_ready{job="schemalog", instance="a"}', values: 0x40}
      - {series: 'schemalog_ready{job="schemalog", instance="b"}', values: 1x4 0x35}
      - {series: 'schemalog_ready{job="schemalog-dev", instance="c"}', values: 1x40}
    alert_rule_test:
      - {alertname: SchemalogUnavailable, eval_time: 4m}
      - alertname: SchemalogUnavailable
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: schemalog}
            exp_annotations: {summary: "No replica of schemalog is ready"}

  - name: every replica is gone
    interval: 1m
    input_series:
      - {series: 'up{job="schemalog", instance="a"}', values: 0x40}
      - {series: 'up{job="schemalog", instance="b"}', values: 1x4 0x35}
    alert_rule_test:
      - {alertname: SchemalogUnavailable, eval_time: 4m}
      - alertname: SchemalogUnavailable
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: schemalog}
            exp_annotations: {summary: "No replica of schemalog is ready"}

  - name: a replica stays unready, and another only starts
    interval: 1m
    input_series:
      - {series: 'schemalog_ready{job="schemalog", instance="a"}', values: 0x40}
      - {series: 'schemalog_ready{job="schemalog", instance="b"}', values: 0 0 1x38}
    alert_rule_test:
      - {alertname: SchemalogNotReady, eval_time: 4m}
      - alertname: SchemalogNotReady
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: schemalog, instance: a}
            exp_annotations: {summary: "a is not following the log"}

  - name: the last replica loses its leader
    interval: 1m
    input_series:
      - {series: 'schemalog_has_leader{job="schemalog", instance="a"}', values: 0x40}
      - {series: 'schemalog_has_leader{job="schemalog", instance="b"}', values: 1x4 0x35}
    alert_rule_test:
      - {alertname: SchemalogNoLeader, eval_time: 4m}
      - alertname: SchemalogNoLeader
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: schemalog}
            exp_annotations: {summary: "schemalog has no leader, so writes fail"}

  - name: two lead one registry
    interval: 1m
    input_series:
      - {series: 'schemalog_leader{job="schemalog", instance="a"}', values: 1x40}
      - {series: 'schemalog_leader{job="schemalog", instance="b"}', values: 0x4 1x35}
      - {series: 'schemalog_leader{job="schemalog-dev", instance="c"}', values: 1x40}
    alert_rule_test:
      - {alertname: SchemalogSeveralLeaders, eval_time: 6m}
      - alertname: SchemalogSeveralLeaders
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: schemalog}
            exp_annotations: {summary: "2 replicas of schemalog claim to lead"}

  - name: a rolling restart, and then a change each minute
    interval: 1m
    input_series:
      - {series: 'schemalog_leader_changes_total{job="schemalog", instance="a"}', values: 1 2 3 4x17 5+1x20}
    alert_rule_test:
      - {alertname: SchemalogLeaderFlapping, eval_time: 15m}
      - alertname: SchemalogLeaderFlapping
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: schemalog}
            exp_annotations: {summary: "The leader of schemalog keeps changing"}

  - name: a fault that lasts
    interval: 1m
    input_series:
      - {series: 'schemalog_impaired{job="schemalog", instance="a"}', values: 1x40}
      - {series: 'schemalog_impaired{job="schemalog", instance="b"}', values: 1 0x39}
    alert_rule_test:
      - {alertname: SchemalogWritesImpaired, eval_time: 1m}
      - alertname: SchemalogWritesImpaired
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job: schemalog, instance: a}
            exp_annotations: {summary: "a serves reads but may fail writes"}

  - name: a leader without a fence
    interval: 1m
    input_series:
      - {series: 'schemalog_unfenced{job="schemalog", instance="a"}', values: 1x40}
      - {series: 'schemalog_unfenced{job="schemalog", instance="b"}', values: 0x40}
    alert_rule_test:
      - {alertname: SchemalogUnfenced, eval_time: 9m}
      - alertname: SchemalogUnfenced
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: schemalog, instance: a}
            exp_annotations: {summary: "The broker would not stop a from writing once deposed"}

  - name: one replica is far behind
    interval: 1m
    input_series:
      - {series: 'schemalog_log_lag_records{job="schemalog", instance="a"}', values: 5000x40}
      - {series: 'schemalog_log_lag_records{job="schemalog", instance="b"}', values: 20x40}
    alert_rule_test:
      - {alertname: SchemalogLagging, eval_time: 4m}
      - alertname: SchemalogLagging
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: schemalog, instance: a}
            exp_annotations: {summary: "a is 5000 records behind the log"}

  - name: a tenth fails, where refusals do not count
    interval: 1m
    input_series:
      - {series: 'schemalog_requests_total{job="schemalog", instance="a", status="200"}', values: 0+50x40}
      - {series: 'schemalog_requests_total{job="schemalog", instance="a", status="404"}', values: 0+40x40}
      - {series: 'schemalog_requests_total{job="schemalog", instance="a", status="503"}', values: 0+10x40}
      - {series: 'schemalog_requests_total{job="schemalog-dev", instance="c", status="409"}', values: 0+10x40}
    alert_rule_test:
      - {alertname: SchemalogErrors, eval_time: 3m}
      - alertname: SchemalogErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: schemalog}
            exp_annotations: {summary: "schemalog fails 10% of its requests"}

  - name: one replica is slow for a tenth of reads
    interval: 1m
    input_series:
      - {series: 'schemalog_request_duration_seconds_bucket{job="schemalog", instance="a", route="GET /schemas/ids/{id}", status="200", le="0.1"}', values: 0+90x40}
      - {series: 'schemalog_request_duration_seconds_bucket{job="schemalog", instance="a", route="GET /schemas/ids/{id}", status="200", le="0.5"}', values: 0+100x40}
      - {series: 'schemalog_request_duration_seconds_bucket{job="schemalog", instance="a", route="GET /schemas/ids/{id}", status="200", le="+Inf"}', values: 0+100x40}
      - {series: 'schemalog_request_duration_seconds_bucket{job="schemalog", instance="b", route="GET /schemas/ids/{id}", status="200", le="0.1"}', values: 0+1000x40}
      - {series: 'schemalog_request_duration_seconds_bucket{job="schemalog", instance="b", route="GET /schemas/ids/{id}", status="200", le="0.5"}', values: 0+1001x40}
      - {series: 'schemalog_request_duration_seconds_bucket{job="schemalog", instance="b", route="GET /schemas/ids/{id}", status="200", le="+Inf"}', values: 0+1001x40}
    alert_rule_test:
      - {alertname: SchemalogSlowReads, eval_time: 5m}
      - alertname: SchemalogSlowReads
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: schemalog, instance: a}
            exp_annotations: {summary: "a is slow to fetch schemas by ID"}

  - name: half of the commits are slow
    interval: 1m
    input_series:
      - {series: 'schemalog_commit_duration_seconds_bucket{job="schemalog", instance="a", le="1"}', values: 0+5x40}
      - {series: 'schemalog_commit_duration_seconds_bucket{job="schemalog", instance="a", le="2.5"}', values: 0+10x40}
      - {series: 'schemalog_commit_duration_seconds_bucket{job="schemalog", instance="a", le="+Inf"}', values: 0+10x40}
      - {series: 'schemalog_commit_duration_seconds_bucket{job="schemalog-dev", instance="c", le="1"}', values: 0+100x40}
      - {series: 'schemalog_commit_duration_seconds_bucket{job="schemalog-dev", instance="c", le="2.5"}', values: 0+101x40}
      - {series: 'schemalog_commit_duration_seconds_bucket{job="schemalog-dev", instance="c", le="+Inf"}', values: 0+101x40}
    alert_rule_test:
      - {alertname: SchemalogSlowCommits, eval_time: 5m}
      - alertname: SchemalogSlowCommits
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: schemalog, instance: a}
            exp_annotations: {summary: "The log is slow to acknowledge the writes of a"}

  - name: old skipped records are quiet, and a new one is not
    interval: 1m
    input_series:
      - {series: 'schemalog_skipped_records{job="schemalog", instance="a"}', values: 3x70 4x20}
    alert_rule_test:
      - {alertname: SchemalogSkippedRecords, eval_time: 65m}
      - alertname: SchemalogSkippedRecords
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning, job: schemalog}
            exp_annotations: {summary: "schemalog has met new records that it cannot use"}

  - name: a broken policy
    interval: 1m
    input_series:
      - {series: 'schemalog_file_stale{job="schemalog", instance="a", file="policy"}', values: 1x40}
      - {series: 'schemalog_file_stale{job="schemalog", instance="a", file="users"}', values: 0x40}
    alert_rule_test:
      - {alertname: SchemalogFileRefused, eval_time: 4m}
      - alertname: SchemalogFileRefused
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: schemalog, instance: a, file: policy}
            exp_annotations: {summary: "a refused a change to its policy"}

  - name: wrong logins count, and an outage does not
    interval: 1m
    input_series:
      - {series: 'schemalog_denials_total{job="schemalog", instance="a"}', values: 0x40}
      - {series: 'schemalog_refusals_total{job="schemalog", instance="a", reason="wrong-login"}', values: 0+300x40}
      - {series: 'schemalog_denials_total{job="schemalog-dev", instance="c"}', values: 0x40}
      - {series: 'schemalog_refusals_total{job="schemalog-dev", instance="c", reason="unavailable"}', values: 0+300x40}
    alert_rule_test:
      - {alertname: SchemalogCallsRefused, eval_time: 10m}
      - alertname: SchemalogCallsRefused
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: schemalog}
            exp_annotations: {summary: "schemalog keeps refusing callers"}

  - name: the topic stays out of reach
    interval: 1m
    input_series:
      - {series: 'schemalog_sightings_unshared{job="schemalog", instance="a"}', values: 1x40}
      - {series: 'schemalog_sightings_unshared{job="schemalog", instance="b"}', values: 1 0x39}
    alert_rule_test:
      - {alertname: SchemalogSightingsUnshared, eval_time: 29m}
      - alertname: SchemalogSightingsUnshared
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: info, job: schemalog, instance: a}
            exp_annotations: {summary: "a cannot share who uses what"}
