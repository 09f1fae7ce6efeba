# docs/deployment.md explains how to install, size and upgrade. Only kafka.bootstrapServers has no
# default, and the two images must be where the cluster can pull them.

images:
  # An empty tag is the chart's appVersion. A digest, such as sha256:…, overrides the tag.
  worker: {repository: patentstream-worker, tag: "", digest: ""}
  triton: {repository: patentstream-triton, tag: "", digest: ""}
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Your own Kafka. Every Secret named here must exist in the release's namespace.
kafka:
  # host:port, separated by commas. KEDA connects from its own namespace, so give full names.
  bootstrapServers: ""
  # Of the input topic. There are never more workers than this.
  partitions: 6
  # PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL. If empty, any Secret below means TLS.
  securityProtocol: ""
  # The authority that signed the brokers' certificates. Without it, the system's.
  ca: {secretName: "", key: ca.crt}
  # For mutual TLS. Set passwordKey if the private key has a password.
  clientCertificate: {secretName: "", certificateKey: tls.crt, privateKeyKey: tls.key, passwordKey: ""}
  # PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.
  sasl: {secretName: "", mechanism: SCRAM-SHA-512, usernameKey: username, passwordKey: password}

# Any setting of docs/reference.md, for every pod. Addresses, paths and secrets are the chart's.
settings:
  input_topic: patents.filed
  enriched_topic: patents.enriched
  dead_letter_topic: patents.dead-letter
  consumer_group: patentstream
  # A worker's grace period follows from the first, and Triton's probe from the second.
  drain_seconds: 10
  model_timeout_seconds: 15
  # Triton starts beside the workers, and takes longer.
  startup_timeout_seconds: 120

worker:
  # Unless KEDA is on.
  replicas: 2
  # docs/deployment.md has the measurements behind all resources.
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 512Mi}
  # These five exist for triton, shadow, dashboard, alerts and topics too.
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podAnnotations: {}
  extraEnv: []

triton:
  replicas: 1
  # 1 asks for a GPU for each replica, and tolerates the taint nvidia.com/gpu. 0 runs the models on the CPU.
  gpus: 1
  # The processes that do the text work in each replica. Each uses a core, and all share the GPU.
  enrichInstances: 1
  # The networks that run as Triton models of their own, and not inside those processes: all, none,
  # or some of classifier, value, claim_type and grant_time. If empty, all with a GPU, and else none.
  networks: ""
  # A PersistentVolumeClaim with a folder of your own models, which replace the shipped ones. Every
  # replica mounts it read-only, and follows its rollouts without a restart: see docs/rollouts.md.
  models: {claimName: "", subPath: ""}
  # The size of /dev/shm, through which Triton passes tensors. What is used counts as memory.
  sharedMemory: 512Mi
  # Laid over the defaults, which follow from the values above: see Sizing in docs/deployment.md.
  resources: {}
  # Such as nvidia, where that is not the nodes' default runtime.
  runtimeClassName: ""
  # For tritonserver.
  extraArgs: []

# A second Triton, whose answers the workers compare with the live ones and never publish. It has
# the values of `triton`, but for those given here.
shadow:
  enabled: false
  # Versions stored in triton.models, separated by commas.
  candidate: ""
  # Or another kind of classifier, such as accurate.
  classifier: ""
  # Of the filings.
  share: 0.1
  replicas: 1

# A Job that runs `patentstream topics --create` before each install and upgrade.
topics:
  create: false
  # Copies of each partition. If null: 3, or every broker if fewer.
  replicationFactor: null
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 256Mi}

dashboard:
  enabled: false
  # What visitors sign in with, 16 characters or more. Required.
  token: {secretName: "", key: token}
  # Without it, a new pod reads its history from the enriched topic again.
  persistence: {enabled: true, size: 10Gi, storageClassName: ""}
  ingress: {enabled: false, className: "", host: "", tlsSecretName: "", annotations: {}}
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}

alerts:
  enabled: false
  # The text of a rules file: --set-file alerts.rules=rules.yaml
  rules: ""
  # A Secret whose keys are the environment variables that the rules name.
  secretName: ""
  # For `patentstream alerts`, such as --from-now.
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 512Mi}

# Scales the workers by their lag. Needs KEDA 2.
keda:
  enabled: false
  minReplicas: 1
  # If null or larger, kafka.partitions.
  maxReplicas: null
  # One worker for each so many waiting filings.
  lagPerWorker: 5000

monitoring:
  # These two need the Prometheus Operator. The labels are those that your Prometheus selects by.
  serviceMonitor: {enabled: false, labels: {}, interval: 30s}
  prometheusRule: {enabled: false, labels: {}}
  # A ConfigMap for Grafana's dashboard sidecar.
  grafanaDashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

# Each pod may reach only what it needs, and Triton nothing. Lists hold NetworkPolicy peers.
networkPolicy:
  enabled: true
  kafka:
    # If empty, any address.
    to: []
    # If empty, those of kafka.bootstrapServers. Set them if the brokers advertise others.
    ports: []
  # Where the alerts may post.
  webhooks: {to: [], ports: [443]}
  # Who may read /metrics. If empty, nobody. They can also reach the dashboard's sign-in page.
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Who may open the dashboard, such as your ingress controller. `kubectl port-forward` always may.
  dashboardFrom: []

# On OpenShift, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
