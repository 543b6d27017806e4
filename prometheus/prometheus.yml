global:
  scrape_interval: 1m  # a scrape reads the monitor's database, and costs no project anything
  evaluation_interval: 1m

scrape_configs:
  - job_name: boinc-monitor
    static_configs:
      - targets: ["127.0.0.1:19737"]

# Send alerts either this way or with `notify` in config.toml. Both would give each one twice.
rule_files:
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]
