# Example alerts. They expect the scrape job to be named amp-gateway.
groups:
  - name: amp-gateway
    rules:
      - alert: AmpGatewayDown
        expr: up{job="amp-gateway"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes. Read its log."

      - alert: AmpControllerDown
        expr: max by (controller) (ampgw_breaker_open) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Controller {{ $labels.controller }} is down. `ampgw controllers list` says why."

      - alert: AmpGatewayErrors
        expr: >
          sum(rate(ampgw_calls_total{code=~"INTERNAL|UNKNOWN|DATA_LOSS"}[5m]))
          / sum(rate(ampgw_calls_total{method!~"Health.*"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of calls fail inside Amp. Look for 5xx among the requests to Amp.

      - alert: AmpGatewayAtALimit
        expr: sum by (instance) (rate(ampgw_calls_total{code="RESOURCE_EXHAUSTED"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses calls at a limit. Raise it, or add replicas."

      - alert: AmpGatewayPollsLate
        expr: >
          histogram_quantile(0.9,
            sum by (controller, le) (rate(ampgw_poll_lag_seconds_bucket{kind="jobs"}[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Events from {{ $labels.controller }} arrive late. Check that controller's load."

      - alert: AmpGatewayOverloaded
        expr: >
          histogram_quantile(0.9,
            sum by (instance, le) (rate(ampgw_loop_delay_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is short of CPU. Add replicas."

      - alert: AmpGatewayReloadRefused
        expr: ampgw_config_last_reload_successful == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} still runs its old configuration. Its log says why."

      - alert: AmpGatewayLogBlocked
        expr: increase(ampgw_log_lines_dropped_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Nobody reads the log of {{ $labels.instance }}, which may refuse writes. Check its log collector."

      - alert: AmpGatewayRefusesConnections
        expr: increase(ampgw_connections_refused_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is short of file descriptors. Raise its limit, or add replicas."
