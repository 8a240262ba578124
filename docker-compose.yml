# Postgres, web processes, workers and a proxy. docs/server.md explains the variables.
#
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
#   docker compose up --detach --build --scale web=2 --scale worker=2
#   docker compose exec web firthian user invite NAME --role admin

name: firthian

x-firthian: &firthian
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    FIRTHIAN_DATABASE_URL: postgresql://firthian@postgres/firthian
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in a file .env}
    FIRTHIAN_URL: &url ${FIRTHIAN_URL:-http://localhost}
    # Only the proxy publishes a port, and it replaces any X-Forwarded-For that it is sent.
    FIRTHIAN_TRUSTED_PROXIES: "*"
    FIRTHIAN_ACCESS_LOG: ${FIRTHIAN_ACCESS_LOG:-true}
    FIRTHIAN_LOG_LEVEL: ${FIRTHIAN_LOG_LEVEL:-}
    FIRTHIAN_METRICS_TOKEN: ${FIRTHIAN_METRICS_TOKEN:-}
    FIRTHIAN_PROCESSES: ${FIRTHIAN_PROCESSES:-}
    FIRTHIAN_MAX_UPLOAD_GB: ${FIRTHIAN_MAX_UPLOAD_GB:-}
    FIRTHIAN_MAX_QUERY_SECONDS: ${FIRTHIAN_MAX_QUERY_SECONDS:-}
    FIRTHIAN_SEARCH_LIMITS: ${FIRTHIAN_SEARCH_LIMITS:-}
  volumes:
    # Indexes, pipelines and compiled kernels, all of which can be made again.
    - cache:/data
  logging:
    driver: local
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    # A process of Firthian opens up to 50 connections under load.
    command: [postgres, -c, max_connections=500]
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: firthian
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new database listens on a socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=firthian]
      interval: 5s
      retries: 12

  web:
    <<: *firthian
    # A one-time link would end up in the container's log.
    command: [serve, --host, 0.0.0.0, --no-worker, --no-link]

  worker:
    <<: *firthian
    command: [worker]
    healthcheck:
      test: [CMD, firthian, health]
      interval: 60s
      timeout: 30s
      start_period: 2m

  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      FIRTHIAN_URL: *url
    ports:
      - ${FIRTHIAN_BIND:-127.0.0.1}:80:80
      - ${FIRTHIAN_BIND:-127.0.0.1}:443:443
    configs:
      - source: caddy
        target: /etc/caddy/Caddyfile
    volumes:
      - certificates:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:2019/config/"]
    depends_on:
      web:
        condition: service_healthy

configs:
  caddy:
    content: |
      {
        # Its error lines would hold the addresses of one-time links.
        log {
          format filter {
            request>uri delete
            request>headers delete
          }
        }
      }
      {$$FIRTHIAN_URL} {
        reverse_proxy {
          dynamic a web 8000 {
            refresh 5s
          }
          lb_try_duration 10s
        }
      }

volumes:
  cache:
  certificates:
  database:
