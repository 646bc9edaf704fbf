# For `promtool test rules`: each alert is silent while all is well, and fires once it is not.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="amp-gateway"}', values: 1x20 0x20}
      - {series: 'ampgw_breaker_open{controller="eu"}', values: 0x20 1x20}
      - {series: ampgw_config_last_reload_successful, values: 1x20 0x20}
      - {series: 'ampgw_calls_total{method="GetJob",code="OK"}', values: 0+100x41}
      - {series: 'ampgw_calls_total{method="GetJob",code="INTERNAL"}', values: 0+1x20 30+10x20}
      - {series: 'ampgw_calls_total{method="GetJob",code="RESOURCE_EXHAUSTED"}', values: 0x20 1+1x20}
      - {series: 'ampgw_poll_lag_seconds_bucket{kind="jobs",le="1"}', values: 0+60x20 1200x20}
      - {series: 'ampgw_poll_lag_seconds_bucket{kind="jobs",le="10"}', values: 0+60x41}
      - {series: 'ampgw_poll_lag_seconds_bucket{kind="jobs",le="+Inf"}', values: 0+60x41}
      - {series: 'ampgw_loop_delay_seconds_bucket{le="0.001"}', values: 0+60x20 1200x20}
      - {series: 'ampgw_loop_delay_seconds_bucket{le="0.25"}', values: 0+60x41}
      - {series: 'ampgw_loop_delay_seconds_bucket{le="+Inf"}', values: 0+60x41}
    promql_expr_test:
      - expr: count(ALERTS)
        eval_time: 20m
        exp_samples: []
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: "{}", value: 8}]
  - name: no target at all
    interval: 1m
    input_series:
      - {series: 'up{job="amp-gateway"}', values: 1x20 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{alertname="AmpGatewayAbsent"}', value: 1}]
