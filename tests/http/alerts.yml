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

  # Port 1 is noisy, 2 has retrained once, 3 flaps, 4 has slowed down and 5 discards.
  - interval: 1m
    input_series:
      - { series: 'infiniband_switch_info{guid="g", switch="s"}', values: 1x20 }
      - { series: 'infiniband_switch_uplink_info{guid="g", port="1"}', values: 1x20 }
      - { series: 'infiniband_switch_uplink_info{guid="g", port="2"}', values: 1x20 }
      - { series: 'infiniband_switch_uplink_info{guid="g", port="4"}', values: 1x20 }
      - { series: 'infiniband_switch_uplink_info{guid="g", port="5"}', values: 1x20 }
      - { series: 'infiniband_switch_port_symbol_error_total{guid="g", port="1"}', values: 0+20x20 }
      - { series: 'infiniband_switch_port_symbol_error_total{guid="g", port="2"}', values: 0x5 9000x15 }
      - { series: 'infiniband_switch_port_link_downed_total{guid="g", port="2"}', values: 0x5 1x15 }
      - { series: 'infiniband_switch_port_link_downed_total{guid="g", port="3"}', values: 0+1x20 }
      - { series: 'infiniband_switch_port_rate_bytes_per_second{guid="g", port="1"}', values: 4x20 }
      - { series: 'infiniband_switch_port_rate_bytes_per_second{guid="g", port="4"}', values: 4x5 1x15 }
      - { series: 'infiniband_switch_port_transmit_discards_total{guid="g", port="5"}', values: 0+100x20 }
    promql_expr_test:
      - expr: count by (alertname, port) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="InfinibandSwitchPortErrors", port="1"}', value: 1 }
          - { labels: '{alertname="InfinibandLinkFlapping", port="3"}', value: 1 }
          - { labels: '{alertname="InfinibandLinkSlower", port="4"}', value: 1 }
          - { labels: '{alertname="InfinibandDiscards", port="5"}', value: 1 }
