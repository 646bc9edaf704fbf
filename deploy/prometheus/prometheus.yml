# For docker-compose.yml.
global:
  scrape_interval: 5s
  evaluation_interval: 5s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: amp-gateway
    static_configs:
      - targets: ["gateway:1621"]
