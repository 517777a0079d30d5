# A trial on one machine: docker compose -f deploy/compose.yaml up --build --wait
# Nothing here asks for a login, so every port is published on loopback only.
name: allot

x-allot: &allot
  build: {context: .., dockerfile: deploy/Dockerfile}
  command: [serve, "--kafka=kafka:19092", --config=/etc/allot/allot.yaml, "--http=:8088"]
  # The folder, since a mounted file would miss an editor's write-and-rename.
  # Each replica takes a file of its own for history.
  volumes: [".:/etc/allot:ro", "history:/var/lib/allot"]
  environment: {XDG_STATE_HOME: /var/lib/allot}
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    kafka: {condition: service_healthy}
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8088/readyz"]
    interval: 5s
    start_period: 1m

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      start_period: 2m

  allot-1:
    <<: *allot
    ports: ["127.0.0.1:8088:8088"]

  allot-2:
    <<: *allot
    ports: ["127.0.0.1:8089:8088"]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.2.0
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/allot.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/allot.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/allot.json:ro
    restart: unless-stopped
    # No account exists, so there is no admin/admin: visitors may only look.
    environment:
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/allot.json

volumes:
  history:
  kafka:
  prometheus:
