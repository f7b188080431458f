# Apache Kafka and three replicas, for trying schemalog on one machine:
#
#   docker compose up --build --wait
#
# Nobody logs in, so every port is published on loopback only. The registry is at
# http://localhost:8081, 8082 and 8083, and Kafka at localhost:9092.
name: schemalog

x-replica: &replica
  build: .
  command:
    - serve
    - --listen=0.0.0.0:8081
    - --brokers=kafka:19092
    - --allow-anonymous
    - --allowed-hosts=registry-1,registry-2,registry-3
  depends_on:
    kafka:
      condition: service_healthy
  healthcheck:
    test: [CMD, /usr/local/bin/schemalog, ready, "--url=http://127.0.0.1:8081"]
    interval: 2s
    timeout: 6s
    retries: 30
  stop_grace_period: 30s
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.3.1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    restart: unless-stopped
    environment:
      CLUSTER_ID: c2NoZW1hbG9nLWRlbW8tMQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LISTENERS: INSIDE://0.0.0.0:19092,OUTSIDE://0.0.0.0:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "127.0.0.1:19092"]
      interval: 5s
      timeout: 20s
      retries: 24

  registry-1:
    <<: *replica
    ports: ["127.0.0.1:8081:8081"]
    environment:
      SCHEMALOG_ADVERTISE: http://registry-1:8081

  registry-2:
    <<: *replica
    ports: ["127.0.0.1:8082:8081"]
    environment:
      SCHEMALOG_ADVERTISE: http://registry-2:8081

  registry-3:
    <<: *replica
    ports: ["127.0.0.1:8083:8081"]
    environment:
      SCHEMALOG_ADVERTISE: http://registry-3:8081

volumes:
  kafka:
