# The whole system on one machine, reachable from it alone. See docs/deployment.md.
#
#   export PATENTSTREAM_DASHBOARD_TOKEN=$(openssl rand -hex 16)
#   docker compose up --build --wait                  # the models on the CPU
#   docker compose --profile gpu up --build --wait    # on a GPU
name: patentstream

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-client: &client
  <<: *confined
  build: {context: ., target: worker}
  environment: &addresses
    PATENTSTREAM_KAFKA_BOOTSTRAP_SERVERS: kafka:19092
    PATENTSTREAM_TRITON_URL: triton:8001

x-triton: &triton
  <<: *confined
  build: {context: ., target: triton}
  shm_size: 512m
  environment:
    PATENTSTREAM_CLASSIFIER: ${PATENTSTREAM_CLASSIFIER:-}
    PATENTSTREAM_TRITON_NETWORKS: ${PATENTSTREAM_TRITON_NETWORKS:-}
    PATENTSTREAM_ENRICH_INSTANCES: ${PATENTSTREAM_ENRICH_INSTANCES:-}
  healthcheck:
    test: [CMD, patentstream, probe]
    interval: 30s
    timeout: 70s
    start_period: 10m

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INNER://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INNER://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INNER:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INNER
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 1m
      timeout: 30s
      start_period: 2m

  topics:
    <<: *client
    command: [topics, --create]
    restart: "no"
    depends_on:
      kafka: {condition: service_healthy}

  triton:
    <<: *triton
    # The empty profile is the one in force when none is named.
    profiles: ["", cpu]

  triton-gpu:
    <<: *triton
    profiles: [gpu]
    networks:
      default:
        aliases: [triton]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  worker:
    <<: *client
    scale: 2
    stop_grace_period: 20s
    environment:
      <<: *addresses
      PATENTSTREAM_METRICS_HOST: 0.0.0.0
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9108/readyz')"]
      start_period: 2m
    depends_on: &ready
      topics: {condition: service_completed_successfully}
      triton: {condition: service_healthy, required: false}
      triton-gpu: {condition: service_healthy, required: false}

  dashboard:
    <<: *client
    command: [dashboard]
    ports: ["127.0.0.1:8050:8050"]
    volumes: ["dashboard:/var/lib/patentstream"]
    environment:
      <<: *addresses
      PATENTSTREAM_DASHBOARD_HOST: 0.0.0.0
      PATENTSTREAM_DASHBOARD_DATA_DIR: /var/lib/patentstream/dashboard
      PATENTSTREAM_DASHBOARD_TOKEN: ${PATENTSTREAM_DASHBOARD_TOKEN:?set it to 16 characters or more, to sign in with}
    depends_on: *ready

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.13.4
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./docker/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./helm/patentstream/files/prometheus-rules.yaml:/etc/prometheus/rules.yaml:ro
      - prometheus:/prometheus

  grafana:
    <<: *confined
    image: grafana/grafana:13.1.1
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # For looking only, so there is no account and no default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/patentstream.json
    volumes:
      - ./docker/grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./docker/grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/patentstream.yaml:ro
      - ./helm/patentstream/files/grafana-dashboard.json:/etc/grafana/dashboards/patentstream.json:ro
      - grafana:/var/lib/grafana

volumes:
  kafka:
  dashboard:
  prometheus:
  grafana:
