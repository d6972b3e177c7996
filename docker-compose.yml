# A gradeq cluster on one machine. See docs/how-to/scale-with-compose.md.
#
#   make .env
#   docker compose up -d --build --scale agent=4
#   docker compose run --rm producer submit qrdata --model MODEL
name: gradeq

x-gradeq: &gradeq
  image: gradeq:local
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis: {condition: service_healthy}

x-store: &store
  GRADEQ_REDIS_URL: redis://:${REDIS_PASSWORD:?run `make .env` first}@redis:6379

x-worker: &worker
  <<: *gradeq
  restart: unless-stopped
  stop_grace_period: ${STOP_GRACE_PERIOD:-70s}
  extra_hosts: ["host.docker.internal:host-gateway"]
  # Keys and their URLs come from this file alone, or a key in the shell would go to the server that it names.
  env_file:
    - {path: .env, required: false}
  environment:
    <<: *store
    GRADEQ_TOKEN: ""
  volumes:
    - type: bind
      source: ${GRADEQ_WORKER_CONFIG:-./deploy/worker.toml}
      target: /etc/gradeq/worker.toml
      read_only: true
      bind: {create_host_path: false}

# Docker only reports a worker that is unhealthy. Its episodes move to the others anyway.
x-health: &health
  interval: 30s
  timeout: 20s
  start_period: 2m

# Commands run as you, in a folder of the host, with no key.
x-command: &command
  <<: *gradeq
  user: ${GRADEQ_UID:-1000}:${GRADEQ_GID:-1000}
  environment:
    <<: *store
    OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
    HOME: /work/.home
  volumes:
    - type: bind
      source: ${GRADEQ_WORK:-./work}
      target: /work
      # Docker would make a missing folder as root, and nothing could write to it.
      bind: {create_host_path: false}

services:
  # No init process: it would keep the password in its command line, which Redis wipes from its own.
  redis:
    image: redis:7.2
    user: redis
    command:
      - redis-server
      - /etc/redis/redis.conf
      - --requirepass
      - ${REDIS_PASSWORD}
      - --maxmemory
      - ${REDIS_MAXMEMORY:-4gb}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes:
      - redis:/data
      - ./deploy/redis.conf:/etc/redis/redis.conf:ro
    # With the empty REDIS_PORT of a new .env, Docker picks a free port. An older .env keeps 6379.
    ports: ["127.0.0.1:${REDIS_PORT-6379}:6379"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 1m
    healthcheck:
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]
      interval: 5s
      timeout: 5s
      start_period: 10m

  agent:
    <<: *worker
    # Every other gradeq service runs the image that this one builds.
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args:
        SANDBOX_PACKAGES: ${SANDBOX_PACKAGES:-}
    command: [worker, agent, --config, /etc/gradeq/worker.toml]
    healthcheck: {<<: *health, test: [CMD, gradeq, health, agent]}

  grading:
    <<: *worker
    command: [worker, grading, --config, /etc/gradeq/worker.toml]
    healthcheck: {<<: *health, test: [CMD, gradeq, health, grading]}

  verifier:
    <<: *worker
    command: [worker, verifier, --config, /etc/gradeq/worker.toml]
    healthcheck: {<<: *health, test: [CMD, gradeq, health, verifier]}

  dashboard:
    <<: *gradeq
    command: [dashboard, --host, 0.0.0.0, --port, "8080"]
    environment:
      <<: *store
      GRADEQ_TOKEN: ${GRADEQ_TOKEN:?run `make .env` first}
    ports: ["127.0.0.1:${DASHBOARD_PORT:-8080}:8080"]
    restart: unless-stopped
    stop_grace_period: 15s
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]

  producer:
    <<: *command
    profiles: [producer]
    command: [status]

  demo:
    <<: *command
    profiles: [demo]
    command: [demo, --cluster]
    depends_on:
      redis: {condition: service_healthy}
      agent: {condition: service_healthy}
      grading: {condition: service_healthy}
      verifier: {condition: service_healthy}

volumes:
  redis:
