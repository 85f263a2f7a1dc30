# For promtool test rules: each rule fires for its fault and not for what only resembles it.
rule_files: [../../etc/weft-alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="weft", instance="a"}', values: 1x9 0x10 }
      - { series: 'up{job="weft", instance="b"}', values: 1x20 }
      - { series: 'weft_state{job="weft", instance="a", state="master"}', values: 1x9 stale }
      - { series: 'weft_state{job="weft", instance="b", state="master"}', values: 1x3 0x16 }
      - { series: 'weft_converged{job="weft", instance="a"}', values: 0x9 stale }
      - { series: 'weft_converged{job="weft", instance="b"}', values: 0x20 }
      - { series: 'weft_database_failing{job="weft", instance="b"}', values: 1x20 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: [{ labels: '{alertname="WeftSeveralMasters"}', value: 1 }]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples: [{ labels: '{alertname="WeftNotConverged"}', value: 1 }]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="WeftDown"}', value: 1 }
          - { labels: '{alertname="WeftNoMaster"}', value: 1 }
          - { labels: '{alertname="WeftDatabaseFailing"}', value: 1 }

  # The SA of a takes seconds, and that of b milliseconds.
  - interval: 1m
    input_series:
      - { series: 'weft_sa_latency_seconds_bucket{instance="a", le="0.01"}', values: 0+90x20 }
      - { series: 'weft_sa_latency_seconds_bucket{instance="a", le="1"}', values: 0+90x20 }
      - { series: 'weft_sa_latency_seconds_bucket{instance="a", le="+Inf"}', values: 0+100x20 }
      - { series: 'weft_sa_latency_seconds_bucket{instance="b", le="0.01"}', values: 0+100x20 }
      - { series: 'weft_sa_latency_seconds_bucket{instance="b", le="1"}', values: 0+100x20 }
      - { series: 'weft_sa_latency_seconds_bucket{instance="b", le="+Inf"}', values: 0+100x20 }
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: '{alertname="WeftSlowSA", instance="a"}', value: 1 }]

  # An observer and a master see the same. The port that is not Active is so for one scrape only.
  - interval: 1m
    input_series:
      - { series: 'up{job="weft-site", instance="a"}', values: 1x20 }
      - { series: 'weft_state{job="weft-site", instance="a", state="observer"}', values: 1x20 }
      - series: 'weft_finding_info{instance="a", id="1", kind="switch_lost", severity="error", subject="leaf3", hosts="gpu[8-11]"}'
        values: _x2 1x18
      - series: 'weft_finding_info{instance="b", id="1", kind="switch_lost", severity="error", subject="leaf3", hosts="gpu[8-11]"}'
        values: _x2 1x18
      - series: 'weft_finding_info{id="2", kind="node_silent", severity="error", subject="gpu1 mlx5_0", hosts="gpu1"}'
        values: 1x20
      - series: 'weft_finding_info{id="3", kind="not_active", severity="error"}'
        values: _x9 1 stale
      - series: 'weft_finding_info{id="4", kind="link_narrow", severity="warning", subject="leaf1:3 to spine0:2"}'
        values: 1x20
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="WeftSwitchLost"}', value: 1 }
          - { labels: '{alertname="WeftFabricError"}', value: 1 }
          - { labels: '{alertname="WeftFabricWarning"}', value: 1 }
    alert_rule_test:
      - alertname: WeftSwitchLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, id: "1", kind: switch_lost, subject: leaf3, hosts: "gpu[8-11]" }
            exp_annotations: { summary: "The switch leaf3 is gone, and with it gpu[8-11]" }
      - alertname: WeftFabricError
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, id: "2", kind: node_silent, subject: gpu1 mlx5_0, hosts: gpu1 }
            exp_annotations: { summary: "node_silent at gpu1 mlx5_0, which touches gpu1; run weft doctor" }
      - alertname: WeftFabricWarning
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, id: "4", kind: link_narrow, subject: "leaf1:3 to spine0:2" }
            exp_annotations: { summary: "link_narrow at leaf1:3 to spine0:2; run weft doctor" }
