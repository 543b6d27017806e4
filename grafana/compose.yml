# Prometheus and Grafana on the host's network, so that the daemon can stay on loopback.
#   docker compose -f grafana/compose.yml up -d
services:
  prometheus:
    image: prom/prometheus
    network_mode: host
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=1y
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana
    network_mode: host
    restart: unless-stopped
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
    volumes:
      - ./provisioning:/etc/grafana/provisioning:ro
      - ./dashboards:/etc/grafana/dashboards/boinc-monitor:ro
      - grafana:/var/lib/grafana

volumes:
  prometheus:
  grafana:
