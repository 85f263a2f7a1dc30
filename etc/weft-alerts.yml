# Prometheus alerting rules for weftd's /metrics. List this file under rule_files, and scrape every
# weftd of a subnet, standbys too, in one job whose name starts with "weft".
groups:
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
          unless count by (job) (weft_state{state="master"} == 1)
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
        expr: weft_perfmgr_failed_ports > 0 and ignoring (state) weft_state{state="master"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} ports give no counters; the label reading of weft_port_info shows which"

  # Symbol and receive errors are expected of a link that goes down and trains again.
  - name: weft-cables
    rules:
      - alert: InfinibandSwitchPortErrors
        expr: >
          (
            (
              increase(infiniband_switch_port_symbol_error_total[1h]) >= 120
              or increase(infiniband_switch_port_receive_errors_total[1h]) >= 10
              or increase(infiniband_switch_port_link_error_recovery_total[1h]) >= 10
              or increase(infiniband_switch_port_local_link_integrity_errors_total[1h]) >= 10
            )
            unless increase(infiniband_switch_port_link_downed_total[1h]) > 0
          ) * on (instance, guid, port) group_left (switch, uplink, uplink_port) infiniband_switch_uplink_info
        labels:
          severity: warning
        annotations:
          summary: >-
            Errors on the cable from {{ $labels.switch }} port {{ $labels.port }}
            to {{ $labels.uplink }} port {{ $labels.uplink_port }}
      - alert: InfinibandHostPortErrors
        expr: >
          (
            (
              increase(infiniband_hca_port_symbol_error_total[1h]) >= 120
              or increase(infiniband_hca_port_receive_errors_total[1h]) >= 10
              or increase(infiniband_hca_port_link_error_recovery_total[1h]) >= 10
              or increase(infiniband_hca_port_local_link_integrity_errors_total[1h]) >= 10
            )
            unless increase(infiniband_hca_port_link_downed_total[1h]) > 0
          ) * on (instance, guid, port) group_left (hca, uplink, uplink_port) infiniband_hca_uplink_info
        labels:
          severity: warning
        annotations:
          summary: >-
            Errors on the cable from {{ $labels.hca }} port {{ $labels.port }}
            to {{ $labels.uplink }} port {{ $labels.uplink_port }}
      - alert: InfinibandLinkFlapping
        expr: >
          (increase(infiniband_switch_port_link_downed_total[1h]) >= 5)
          * on (instance, guid) group_left (switch) infiniband_switch_info
        labels:
          severity: warning
        annotations:
          summary: The link at {{ $labels.switch }} port {{ $labels.port }} keeps going down
      - alert: InfinibandLinkSlower
        expr: >
          (
            infiniband_switch_port_rate_bytes_per_second
            < max_over_time(infiniband_switch_port_rate_bytes_per_second[1d])
          ) * on (instance, guid, port) group_left (switch, uplink, uplink_port) infiniband_switch_uplink_info
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            The cable from {{ $labels.switch }} port {{ $labels.port }}
            to {{ $labels.uplink }} port {{ $labels.uplink_port }} runs slower than it did
      - alert: InfinibandDiscards
        expr: >
          (increase(infiniband_switch_port_transmit_discards_total[1h]) >= 1000)
          * on (instance, guid, port) group_left (switch, uplink, uplink_port) infiniband_switch_uplink_info
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.switch }} port {{ $labels.port }} discards packets bound for {{ $labels.uplink }}
