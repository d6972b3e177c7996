# Opens Redis to other machines, over TLS only. See docs/how-to/scale-with-compose.md.
#
#   docker compose -f docker-compose.yml -f deploy/compose.tls.yml up -d
services:
  redis:
    command:
      - redis-server
      - /etc/redis/redis.conf
      - --requirepass
      - ${REDIS_PASSWORD}
      - --maxmemory
      - ${REDIS_MAXMEMORY:-4gb}
      - --tls-port
      - "6380"
      - --tls-cert-file
      - /etc/redis/redis.pem
      - --tls-key-file
      - /etc/redis/redis.key
      - --tls-auth-clients
      - "no"
    ports: ["${REDIS_TLS_LISTEN:?name the ADDRESS:PORT to listen on in .env}:6380"]
    volumes:
      - type: bind
        source: ${REDIS_CERT_FILE:?name the certificate in .env}
        target: /etc/redis/redis.pem
        read_only: true
        bind: {create_host_path: false}
      - type: bind
        source: ${REDIS_KEY_FILE:?name the certificate's key in .env}
        target: /etc/redis/redis.key
        read_only: true
        bind: {create_host_path: false}
