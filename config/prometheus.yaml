# Prometheus watches the gateway and the workers that have a metrics port. docs/monitoring.md has the details.
# Add these entries to your prometheus.yml, and put prometheus-alerts.yaml and offergate.token beside it.
# That file holds one token of the scope `read`. Leave `authorization` out where the gateway has no tokens.
rule_files:
  - prometheus-alerts.yaml

scrape_configs:
  - job_name: offergate
    scrape_interval: 30s
    # Behind config/nginx.conf, these are https and /offergate/metrics.
    scheme: http
    metrics_path: /metrics
    authorization:
      credentials_file: offergate.token
    static_configs:
      # With standbys, name each gateway itself, and no proxy.
      - targets: ["127.0.0.1:8470"]

  - job_name: offergate-workers
    scrape_interval: 30s
    http_sd_configs:
      - url: http://127.0.0.1:8470/v1/targets
        refresh_interval: 30s
        # One level higher, this would send the token to every worker.
        authorization:
          # Prometheus 2.42 has no default for the type here.
          type: Bearer
          credentials_file: offergate.token
