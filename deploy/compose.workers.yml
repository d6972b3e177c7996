# Workers that join a cluster from another machine. See docs/how-to/scale-with-compose.md.
#
#   docker compose --env-file .env -f deploy/compose.workers.yml up -d --build --scale agent=4
name: gradeq-workers

x-worker: &worker
  image: gradeq:local
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: ${STOP_GRACE_PERIOD:-70s}
  extra_hosts: ["host.docker.internal:host-gateway"]
  # Keys and their URLs come from this file alone, or a key in the shell would go to the server that it names.
  env_file:
    - {path: ../.env, required: false}
  environment:
    GRADEQ_REDIS_URL: ${GRADEQ_REDIS_URL:?name the cluster's Redis in .env, and pass --env-file .env}
    GRADEQ_TOKEN: ""
  volumes:
    - type: bind
      source: ${GRADEQ_WORKER_CONFIG:-./worker.toml}
      target: /etc/gradeq/worker.toml
      read_only: true
      bind: {create_host_path: false}
    - type: bind
      source: ${REDIS_CERT_FILE:-/dev/null}
      target: /etc/gradeq/redis.pem
      read_only: true
      bind: {create_host_path: false}

x-health: &health
  interval: 30s
  timeout: 20s
  start_period: 2m

services:
  agent:
    <<: *worker
    build:
      context: ..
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
