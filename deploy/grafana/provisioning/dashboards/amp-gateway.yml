# For docker-compose.yml.
apiVersion: 1
providers:
  - name: amp-gateway
    type: file
    options: {path: /etc/grafana/dashboards}
