# docker compose -f deploy/compose.yaml up --build, then open http://127.0.0.1:8080
name: driftset

x-driftset: &driftset
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: on-failure
  environment:
    DRIFTSET_BROKER: kafka:19092

services:
  kafka:
    image: apache/kafka:4.1.1
    ports:
      - 127.0.0.1:9092:9092
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      # The feeder never stops, so the disk needs a bound.
      KAFKA_LOG_RETENTION_BYTES: "1073741824"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      start_period: 60s

  worker:
    <<: *driftset
    command: [worker, --rules]
    deploy:
      replicas: 2
    stop_grace_period: 60s
    depends_on:
      kafka:
        condition: service_healthy
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:6066/readyz')"]
      interval: 5s
      start_period: 120s

  feeder:
    <<: *driftset
    entrypoint: [sh, -c]
    command: ["driftset generate --baskets 1000000000000 | driftset feed - --rate 1000"]
    depends_on:
      worker:
        condition: service_healthy

  dashboard:
    <<: *driftset
    command: [dashboard, --listen, "0.0.0.0:8080"]
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      worker:
        condition: service_healthy
