apiVersion: 1

providers:
  - name: boinc-monitor
    folder: BOINC
    type: file
    options:
      path: /etc/grafana/dashboards/boinc-monitor
