# See docs/deployment.md. The two passwords come from the file .env, and have no default.
x-polyloc: &polyloc
  build:
    context: .
    args:
      POLYLOC_ACCURATE_MODE: ${POLYLOC_ACCURATE_MODE:-false}
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # Uploads pass through /tmp. A volume keeps them out of memory.
  volumes: [/tmp]
  environment:
    POLYLOC_DATABASE_URL: postgresql://polyloc:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}@postgres/polyloc
    POLYLOC_BROKER_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}@redis/0
    POLYLOC_THREADS: ${POLYLOC_THREADS:-}
    POLYLOC_API_KEY: ${POLYLOC_API_KEY:-}
    POLYLOC_METRICS_KEY: ${POLYLOC_METRICS_KEY:-}
    POLYLOC_ALLOWED_HOSTS: ${POLYLOC_ALLOWED_HOSTS:-}
    POLYLOC_RETENTION_DAYS: ${POLYLOC_RETENTION_DAYS:-}
    # A proxy on the host connects from the Compose network, whose subnet Docker chooses. The port
    # is published on loopback only, so no other client can connect.
    POLYLOC_TRUSTED_PROXIES: ${POLYLOC_TRUSTED_PROXIES:-local-networks}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *polyloc
  stop_grace_period: 1m
  healthcheck:
    test: [CMD-SHELL, "find /tmp/alive -mmin -1 | grep -q ."]
    interval: 30s
    start_period: 1m

services:
  server:
    <<: *polyloc
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 15s
      start_period: 1m

  worker:
    <<: *worker
    command: [worker, --queue, cpu, --alive-file, /tmp/alive]

  remote-worker:
    <<: *worker
    command: [worker, --queue, remote, --threads, "8", --alive-file, /tmp/alive]

  migrate:
    <<: *polyloc
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    # A newer major version cannot open an existing `jobs` volume without a dump and restore.
    image: postgres:15
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: polyloc
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes: ["jobs:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, polyloc]
      interval: 5s
      retries: 12

  # Redis needs no persistence: it only carries notifications.
  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, "", --maxmemory-policy, noeviction, --requirepass, "${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      retries: 12

volumes:
  jobs:
