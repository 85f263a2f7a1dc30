# Prometheus alerting rules for weftd's /metrics or /metrics/summary. List this file under rule_files,
# and scrape every weftd of a subnet, standbys too, in one job whose name starts with "weft".
groups:
  # One alert for each finding of weft doctor. A finding that weft ack has accepted raises none.
  - name: weft-findings
    interval: 15s
    rules:
      - alert: WeftSwitchLost
        expr: max by (job, id, kind, subject, hosts) (weft_finding_info{kind="switch_lost"})
        labels:
          severity: critical
        annotations:
          summary: >-
            The switch {{ $labels.subject }} is gone{{ with $labels.hosts }}, and with it {{ . }}{{ end }}
      - alert: WeftFabricError
        expr: >
          max by (job, id, kind, subject, hosts) (weft_finding_info{severity="error", kind!="switch_lost"})
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: &finding >-
            {{ $labels.kind }}{{ with $labels.subject }} at {{ . }}{{ end }}{{ with $labels.hosts }},
            which touches {{ . }}{{ end }}; run weft doctor
      - alert: WeftFabricWarning
        expr: >
          max by (job, id, kind, subject, hosts) (weft_finding_info{severity="warning", kind!~"switch_lost|database"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: *finding

  - name: weft-manager
    rules:
      - alert: WeftDown
        expr: up{job=~"weft.*"} == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: weftd on {{ $labels.instance }} does not answer
      - alert: WeftNoMaster
        expr: >
          count by (job) (up{job=~"weft.*"})
          unless count by (job) (weft_state{state=~"master|observer"} == 1)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: No weftd of {{ $labels.job }} is master; run weft status
      - alert: WeftSeveralMasters
        expr: sum by (job) (weft_state{state="master"}) > 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }} has several masters; the fabric may be split"
      - alert: WeftNotConverged
        expr: weft_converged == 0 and ignoring (state) weft_state{state="master"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The subnet of {{ $labels.instance }} is not as intended; run weft doctor
      - alert: WeftDatabaseFailing
        expr: weft_database_failing == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: weftd on {{ $labels.instance }} cannot write its database; run weft status
      - alert: WeftSlowSA
        expr: histogram_quantile(0.99, rate(weft_sa_latency_seconds_bucket[5m])) > 0.5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The SA of {{ $labels.instance }} is so slow that hosts may time out
      - alert: WeftCountersUnread
        expr: weft_perfmgr_failed_ports > 0 and ignoring (state) weft_state{state=~"master|observer"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} ports give no counters; the label reading of weft_port_info shows which"
