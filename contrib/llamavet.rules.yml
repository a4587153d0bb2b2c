# Prometheus alert rules for the metrics of `llamavet-check --prometheus`, run every five minutes.
groups:
  - name: llamavet
    rules:
      # The label severity comes with the metric: warning or critical.
      - alert: LlamavetProblem
        expr: llamavet_problem == 1
        annotations:
          summary: "{{ $labels.cause }} on {{ $labels.instance }}: {{ or $labels.model $labels.subject }}"
          description: Run `llamavet check` there for the evidence and the fix.

      - alert: LlamavetIncident
        expr: time() - llamavet_incident_timestamp_seconds < 30 * 60
        annotations:
          summary: "{{ $labels.cause }} on {{ $labels.instance }}: {{ $labels.model }}"
          description: Run `llamavet triage` or `llamavet journal --since 1h` there.

      - alert: LlamavetBlind
        expr: llamavet_status == 3
        labels:
          severity: warning
        annotations:
          summary: "llamavet-check can read nothing on {{ $labels.instance }}"
          description: Run `llamavet check` there to see what it lacks.

      - alert: LlamavetStale
        expr: time() - llamavet_last_run_timestamp_seconds > 20 * 60
        labels:
          severity: warning
        annotations:
          summary: "llamavet-check has not run on {{ $labels.instance }} for 20 minutes"
          description: Look at its timer or crontab, and at the disk that holds its metrics file.
