# A team's server. Run ./make-env first: nothing here has a default secret. See docs/operating.md.
name: gleanwell

x-gleanwell: &gleanwell
  build:
    context: ..
    dockerfile: docker/Dockerfile
  # Any other setting goes in this file too.
  env_file: .env
  environment:
    DATABASE_URL: postgres://gleanwell:${POSTGRES_PASSWORD:?run docker/make-env}@postgres/gleanwell
    CELERY_BROKER_URL: redis://:${VALKEY_PASSWORD:?run docker/make-env}@valkey:6379/0
    GLEANWELL_SECRET_KEY: ${GLEANWELL_SECRET_KEY:?run docker/make-env}
    GLEANWELL_PUBLIC_URL: ${GLEANWELL_PUBLIC_URL:-http://localhost:8750}
    # A proxy on the host arrives from the gateway of the network below.
    GLEANWELL_TRUSTED_PROXIES: ${GLEANWELL_TRUSTED_PROXIES:-172.29.87.1}
  volumes:
    - data:/data
    - models:/cache
  depends_on:
    postgres:
      condition: service_healthy
    valkey:
      condition: service_healthy
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-timing: &timing
  interval: 15s
  timeout: 10s
  start_period: 2m

services:
  web:
    <<: *gleanwell
    command: [gleanwell, run, web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8750:8750"]
    healthcheck:
      <<: *timing
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8750/healthz')"]

  worker:
    <<: *gleanwell
    command: [gleanwell, run, worker]
    deploy:
      replicas: ${WORKERS:-2}
    healthcheck:
      <<: *timing
      test: [CMD, gleanwell, alive, worker]

  scheduler:
    <<: *gleanwell
    command: [gleanwell, run, scheduler]
    healthcheck:
      <<: *timing
      test: [CMD, gleanwell, alive, scheduler]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: gleanwell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/make-env}
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 256m
    healthcheck:
      <<: *timing
      # Over TCP: while it sets itself up, PostgreSQL answers on its socket and then restarts.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, gleanwell]
      interval: 5s
    restart: unless-stopped

  valkey:
    image: valkey/valkey:9
    # Messages only wake workers, so nothing needs to reach the disk.
    command: [valkey-server, --save, "", --requirepass, "${VALKEY_PASSWORD:?run docker/make-env}"]
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?run docker/make-env}
    healthcheck:
      <<: *timing
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 5s
    restart: unless-stopped

networks:
  default:
    ipam:
      config:
        - {subnet: 172.29.87.0/24, gateway: 172.29.87.1}

volumes:
  data:
  models:
  postgres:
