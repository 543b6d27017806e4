# The daemon decides when an alert opens and closes, so these rules hold no thresholds.
groups:
  - name: boinc-monitor
    rules:
      - alert: BoincHostFailing
        expr: boinc_monitor_alert_active{alert="BoincHostFailing"} == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }} is failing: {{ $labels.cause }}"
          description: "Its {{ $labels.resource }} tasks on {{ $labels.project }} fail with {{ $labels.cause }} (blame: {{ $labels.blame }}). See http://{{ $labels.instance }}/"
          runbook_url: "docs/causes.md#{{ $labels.cause }}"

      - alert: BoincHostSilent
        expr: boinc_monitor_alert_active{alert="BoincHostSilent"} == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }} is silent"
          description: "It has made no contact with {{ $labels.project }} for longer than is usual for it. See http://{{ $labels.instance }}/"
          runbook_url: "docs/alerts.md#boinchostsilent"

      - alert: BoincProjectUnreadable
        expr: boinc_monitor_alert_active{alert="BoincProjectUnreadable"} == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.project }} is unreadable: {{ $labels.cause }}"
          description: "Its hosts are not being watched. See http://{{ $labels.instance }}/"
          runbook_url: "docs/alerts.md#boincprojectunreadable"

      # The daemon exports these two only if `bad_batches` or `idle_gpus` is set.
      - alert: BoincBadBatch
        expr: boinc_monitor_alert_active{alert="BoincBadBatch"} == 1
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.project }} has a failing batch: {{ $labels.cause }}"
          runbook_url: "docs/alerts.md#on-request"

      - alert: BoincGpuIdle
        expr: boinc_monitor_alert_active{alert="BoincGpuIdle"} == 1
        labels:
          severity: info
        annotations:
          summary: "The {{ $labels.resource }} GPU of {{ $labels.host }} is silent"
          runbook_url: "docs/alerts.md#on-request"

      - alert: BoincMonitorDown
        expr: |
          up{job="boinc-monitor"} == 0
          or absent(up{job="boinc-monitor"})
          or max by (job, instance) (boinc_monitor_project_state{state="stale"}) == 1
        for: 5m  # longer than a restart
        labels:
          severity: critical
        annotations:
          summary: "boinc-monitor is down, or has stopped polling"
          description: "No host is being watched. Read journalctl -u boinc-monitor."
          runbook_url: "docs/alerts.md#when-the-monitor-itself-dies"
