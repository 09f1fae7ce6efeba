{{- $this := list . "monitoring" }}
{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "patentstream.metadata" $this | nindent 2 }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  # The workers, Triton, the dashboard and the alerts: each Service with a port of that name.
  selector:
    matchLabels:
      app.kubernetes.io/name: patentstream
      app.kubernetes.io/instance: {{ quote $.Release.Name }}
  endpoints:
    - {port: metrics, interval: {{ .interval }}}
{{- end }}
{{- end }}
{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "patentstream.metadata" $this | nindent 2 }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- $.Files.Get "files/prometheus-rules.yaml" | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.grafanaDashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "patentstream.metadata" $this | nindent 2 }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  patentstream.json: |
    {{- $.Files.Get "files/grafana-dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
