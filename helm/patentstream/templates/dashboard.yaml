{{- $this := list . "dashboard" }}
{{- $name := include "patentstream.name" $this }}
{{- $dashboard := .Values.dashboard }}
{{- if $dashboard.enabled }}
{{- $secret := required "Set dashboard.token.secretName to a Secret with the sign-in token" $dashboard.token.secretName }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "patentstream.metadata" $this | nindent 2 }}
spec:
  # Its history has one writer.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "patentstream.selector" $this | nindent 6 }}
  template:
    metadata:
      {{- include "patentstream.podMetadata" $this | nindent 6 }}
    spec:
      {{- include "patentstream.pod" $this | nindent 6 }}
      containers:
        - name: dashboard
          {{- include "patentstream.container" (list . "worker") | nindent 10 }}
          args: [dashboard]
          env:
            {{- include "patentstream.kafkaEnv" . | nindent 12 }}
            {{- include "patentstream.tritonEnv" . | nindent 12 }}
            {{- include "patentstream.secretEnv" (list "DASHBOARD_TOKEN" $secret $dashboard.token.key) | nindent 12 }}
            # Not the pod's address alone: `kubectl port-forward` comes in by loopback.
            - {name: PATENTSTREAM_DASHBOARD_HOST, value: 0.0.0.0}
            # Below the mount point, which belongs to root and cannot be made private.
            - {name: PATENTSTREAM_DASHBOARD_DATA_DIR, value: /var/lib/patentstream/dashboard}
            {{- include "patentstream.env" $this | nindent 12 }}
          ports:
            - {name: http, containerPort: 8050}
          {{- include "patentstream.httpProbes" (list "http" "/healthz") | nindent 10 }}
          resources:
            {{- toYaml $dashboard.resources | nindent 12 }}
          volumeMounts:
            {{- include "patentstream.clientMounts" . | nindent 12 }}
            - {name: history, mountPath: /var/lib/patentstream}
      volumes:
        {{- include "patentstream.clientVolumes" . | nindent 8 }}
        - name: history
          {{- if $dashboard.persistence.enabled }}
          persistentVolumeClaim: {claimName: {{ $name }}}
          {{- else }}
          emptyDir: {sizeLimit: {{ $dashboard.persistence.size }}}
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "patentstream.metadata" $this | nindent 2 }}
spec:
  selector:
    {{- include "patentstream.selector" $this | nindent 4 }}
  ports:
    - {name: http, port: 8050, targetPort: http}
    # The same server, under the name that the ServiceMonitor selects.
    - {name: metrics, port: 9108, targetPort: http}
{{- if $dashboard.persistence.enabled }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "patentstream.metadata" $this | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $dashboard.persistence.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ $dashboard.persistence.size }}}
{{- end }}
{{- if $dashboard.ingress.enabled }}
{{- $host := required "Set dashboard.ingress.host" $dashboard.ingress.host }}
{{- if and .Values.networkPolicy.enabled (not .Values.networkPolicy.dashboardFrom) }}
{{- fail "Name your ingress controller in networkPolicy.dashboardFrom, or it cannot reach the dashboard" }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "patentstream.metadata" $this | nindent 2 }}
  {{- with $dashboard.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $dashboard.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  # Always: the token and the filings are confidential. Without a Secret, the controller's own.
  tls:
    - hosts: [{{ quote $host }}]
      {{- with $dashboard.ingress.tlsSecretName }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ $name }}
                port: {name: http}
{{- end }}
{{- end }}
