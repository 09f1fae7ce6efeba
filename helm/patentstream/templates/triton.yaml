{{- include "patentstream.triton" (list . "triton") }}
{{- with .Values.shadow }}
{{- if .enabled }}
{{- if not (or .candidate .classifier) }}
{{- fail "Set shadow.candidate or shadow.classifier, or the shadow serves the live models" }}
{{- end }}
{{- if and .candidate (not $.Values.triton.models.claimName) }}
{{- fail "shadow.candidate is a version in a folder of models: set triton.models.claimName" }}
{{- end }}
{{- if and (hasKey . "gpus") (ne (int .gpus) (int $.Values.triton.gpus)) (not (or .classifier $.Values.settings.classifier)) }}
{{- fail "The default classifier depends on the GPU, so the shadow's could differ from the live one: set settings.classifier or shadow.classifier" }}
{{- end }}
{{ include "patentstream.triton" (list $ "shadow") }}
{{- end }}
{{- end }}

{{- /* The live Triton, or the shadow, which differs only by its own values. */}}
{{- define "patentstream.triton" }}
{{- $this := . }}
{{- $component := last . }}
{{- $values := (first .).Values }}
{{- $triton := fromYaml (include "patentstream.values" .) }}
{{- $kind := $triton.classifier | default $values.settings.classifier | default "fast" }}
{{- if not (or (has $kind (list "fast" "accurate")) $triton.models.claimName) }}
{{- fail (printf "The classifier %s ships without weights: set triton.models.claimName" $kind) }}
{{- end }}
{{- /* A worker's deadline for one call, as `triton_deadline_seconds` in settings.py has it. */}}
{{- $deadline := mulf $values.settings.model_timeout_seconds 3 | addf 15 | ceil | int }}
{{- /* Memory in MiB, from the measurements in docs/deployment.md. Only `fast` on a CPU has no torch. */}}
{{- $instances := int $triton.enrichInstances }}
{{- $memory := and (eq $kind "fast") (not $triton.gpus) | ternary 512 1536 | mul $instances }}
{{- if $triton.gpus }}
{{- $memory = add $memory 6656 }}
{{- else if not (has $triton.networks (list "" "none")) }}
{{- $memory = add $memory 1024 }}
{{- end }}
{{- $requests := dict "cpu" (add1 $instances | toString) "memory" (printf "%dMi" $memory) }}
{{- /* Room for a rollout, which holds old and new models at once, and for shared memory. */}}
{{- $limits := dict "memory" (mul $memory 2 | add 512 | printf "%dMi") }}
{{- if $triton.gpus }}
{{- $_ := set $limits "nvidia.com/gpu" (int $triton.gpus) }}
{{- end }}
{{- $resources := mergeOverwrite (dict "requests" $requests "limits" $limits) ($triton.resources | default dict) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "patentstream.metadata" $this | nindent 2 }}
spec:
  replicas: {{ $triton.replicas }}
  progressDeadlineSeconds: 1800
  strategy:
    {{- if $triton.gpus }}
    # There may be no spare GPU for a surplus pod. Workers wait meanwhile, and lose nothing.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "patentstream.selector" $this | nindent 6 }}
  template:
    metadata:
      {{- include "patentstream.podMetadata" $this | nindent 6 }}
    spec:
      {{- include "patentstream.pod" $this | nindent 6 }}
      {{- include "patentstream.spread" $this | nindent 6 }}
      {{- with $triton.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      # The pause below, the calls under way, and 5 s to spare.
      terminationGracePeriodSeconds: {{ add 5 $deadline 5 }}
      containers:
        - name: {{ $component }}
          {{- include "patentstream.container" (list (first .) "triton") | nindent 10 }}
          args:
            - --exit-timeout-secs={{ $deadline }}
            {{- range $triton.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- if not $triton.gpus }}
            # NVIDIA's image asks for all of a node's GPUs, whether or not the pod was given one.
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
            {{- end }}
            {{- if $triton.models.claimName }}
            - {name: PATENTSTREAM_MODELS_DIR, value: /var/lib/patentstream/models}
            {{- end }}
            {{- include "patentstream.settings" (dict "enrich_instances" $triton.enrichInstances "triton_networks" ($triton.networks | default nil)) | trim | nindent 12 }}
            {{- include "patentstream.env" $this | nindent 12 }}
          ports:
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
          # Triton listens only once every model has loaded.
          startupProbe:
            grpc: {port: 8001}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            grpc: {port: 8001}
            periodSeconds: 5
            timeoutSeconds: 5
          # Triton reports itself healthy while a backend hangs, so this one runs an inference.
          livenessProbe:
            exec:
              command: [patentstream, probe, --alive]
            periodSeconds: 30
            timeoutSeconds: {{ add $deadline 10 }}
            failureThreshold: 2
            terminationGracePeriodSeconds: 5
          lifecycle:
            # Until the pod has left the Service's addresses.
            preStop:
              sleep: {seconds: 5}
          resources:
            {{- toYaml $resources | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: shared-memory, mountPath: /dev/shm}
            {{- if $triton.models.claimName }}
            - name: models
              mountPath: /var/lib/patentstream/models
              subPath: {{ quote $triton.models.subPath }}
              readOnly: true
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: {{ $triton.sharedMemory }}}
        {{- with $triton.models.claimName }}
        - name: models
          persistentVolumeClaim: {claimName: {{ quote . }}, readOnly: true}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "patentstream.metadata" $this | nindent 2 }}
spec:
  # Headless: the name gives every ready replica, and a worker spreads its calls over them. Behind
  # one cluster address, a worker's one connection would stay with one replica.
  clusterIP: None
  selector:
    {{- include "patentstream.selector" $this | nindent 4 }}
  ports:
    - {name: grpc, port: 8001, targetPort: grpc, appProtocol: grpc}
{{- /* The shadow's figures would be summed with the live ones, and nothing waits for it. */}}
{{- if eq $component "triton" }}
    - {name: metrics, port: 8002, targetPort: metrics}
---
{{ include "patentstream.disruptionBudget" $this }}
{{- end }}
{{- end }}
