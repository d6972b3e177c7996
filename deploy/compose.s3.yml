# Keeps data files, transcripts and figures in a SeaweedFS server, and not in Redis. See docs/how-to/store-transcripts.md.
#
#   echo "S3_SECRET=$(openssl rand -hex 24)" >> .env
#   echo "COMPOSE_FILE=docker-compose.yml:deploy/compose.s3.yml" >> .env
#   docker compose up -d
#
# Every command needs this file, or a run that `producer` submits stays in Redis. If .env has a COMPOSE_FILE
# already, add this file to it. The server's container image has never been run.
x-keys: &keys
  AWS_ACCESS_KEY_ID: gradeq
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?add S3_SECRET, a long random word, to .env}

x-client: &client
  environment:
    <<: *keys
    GRADEQ_STORAGE_URL: s3://gradeq
    AWS_ENDPOINT_URL: http://s3:8333
  depends_on:
    s3: {condition: service_healthy}

services:
  agent: *client
  grading: *client
  verifier: *client
  dashboard: *client
  producer: *client
  demo: *client

  s3:
    image: chrislusf/seaweedfs:4.18
    user: seaweed
    entrypoint: [weed]
    # Only S3 asks for a key, so the server's other parts listen inside its container alone.
    # The first write makes the bucket.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment: *keys
    volumes: ["s3:/data"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      timeout: 5s
      start_period: 2m

volumes:
  s3:
