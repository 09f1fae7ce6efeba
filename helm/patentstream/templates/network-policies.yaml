{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}

{{- $kafkaPorts := $policy.kafka.ports }}
{{- if not $kafkaPorts }}
{{- range splitList "," .Values.kafka.bootstrapServers }}
{{- $kafkaPorts = append $kafkaPorts (splitList ":" . | last | trim | int) | uniq }}
{{- end }}
{{- end }}

{{- /* For each component: the port that the user's peers may reach, and who those are. */}}
{{- $components := dict
  "worker" (list 9108 $policy.metricsFrom)
  "triton" (list 8002 $policy.metricsFrom)
  "test" (list 0 nil)
}}
{{- if .Values.topics.create }}{{ $_ := set $components "topics" (list 0 nil) }}{{ end }}
{{- if .Values.shadow.enabled }}{{ $_ := set $components "shadow" (list 0 nil) }}{{ end }}
{{- if .Values.alerts.enabled }}{{ $_ := set $components "alerts" (list 9109 $policy.metricsFrom) }}{{ end }}
{{- if .Values.dashboard.enabled }}{{ $_ := set $components "dashboard" (list 8050 (concat ($policy.dashboardFrom | default list) ($policy.metricsFrom | default list))) }}{{ end }}

{{- /* Who calls whom within the release, and on which port. */}}
{{- $calls := list
  (list "worker" "triton" 8001)
  (list "worker" "shadow" 8001)
  (list "dashboard" "triton" 8001)
  (list "test" "triton" 8001)
  (list "test" "worker" 9108)
}}

{{- range $component, $outside := $components }}
{{- $this := list $ $component }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "patentstream.metadata" $this | nindent 2 }}
  {{- if eq $component "topics" }}
  # The Job runs before the release's other objects exist.
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
  {{- end }}
spec:
  podSelector:
    matchLabels:
      {{- include "patentstream.selector" $this | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- /* A rule with an empty `from` would admit everyone. */}}
    {{- with last $outside }}
    - from: {{ toJson . }}
      ports: [{port: {{ first $outside }}}]
    {{- end }}
    {{- range $calls }}
    {{- if eq (index . 1) $component }}
    - from:
        - podSelector:
            matchLabels:
              {{- include "patentstream.selector" (list $ (first .)) | nindent 14 }}
      ports: [{port: {{ last . }}}]
    {{- end }}
    {{- end }}
  {{- if not (has $component (list "triton" "shadow")) }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    # A policy sees the port behind a Service, which for OpenShift's DNS is not 53.
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: openshift-dns}
      ports: [{port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
    {{- include "patentstream.egress" (list $policy.kafka.to $kafkaPorts) | nindent 4 }}
    {{- if and (eq $component "alerts") $policy.webhooks.ports }}
    {{- include "patentstream.egress" (list $policy.webhooks.to $policy.webhooks.ports) | nindent 4 }}
    {{- end }}
    {{- range $calls }}
    {{- if eq (first .) $component }}
    - to:
        - podSelector:
            matchLabels:
              {{- include "patentstream.selector" (list $ (index . 1)) | nindent 14 }}
      ports: [{port: {{ last . }}}]
    {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{- /* Takes peers and ports. */}}
{{- define "patentstream.egress" -}}
- ports:
    {{- range last . }}
    - port: {{ . }}
    {{- end }}
  {{- with first . }}
  to: {{ toJson . }}
  {{- end }}
{{- end }}
