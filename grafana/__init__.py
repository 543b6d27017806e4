"""The source of the Grafana dashboards. `make generate` writes their JSON."""
