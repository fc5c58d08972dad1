# A shared cluster on one machine. Copy .env.example to .env first; docs/how-to/deploy.md has the rest.
name: rsi

x-stores: &stores
  RSI_DATABASE_URL: postgresql://rsi:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/rsi
  RSI_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0

# Workers get a role that cannot change the schema, make tokens or approve.
x-worker-stores: &worker-stores
  <<: *stores
  RSI_DATABASE_URL: postgresql://rsi_worker:${WORKER_PASSWORD:?set it in .env}@postgres:5432/rsi

x-rsi: &rsi
  build:
    context: .
    args:
      WITH_CLAUDE_CODE: ${WITH_CLAUDE_CODE:-0}
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges=true]
  restart: unless-stopped
  logging: &logging
    driver: local
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *rsi
  # SIGTERM lets the steps in hand finish. One that takes longer is killed, and runs again elsewhere.
  stop_grace_period: ${STOP_GRACE:-30m}
  healthcheck:
    # A worker touches this file each time it reports to Postgres.
    test: [CMD-SHELL, 'find "$$RSI_WORKER_DIR/alive" -newermt "30 seconds ago" | grep -q .']
    interval: 10s
    start_period: 30s

x-agent-worker: &agent-worker
  <<: *worker
  # bubblewrap needs no capability, but each of Docker's default filters stops it.
  security_opt:
    - no-new-privileges=true
    - seccomp=unconfined # to make namespaces
    - apparmor=unconfined # to mount in them
    - systempaths=unconfined # to mount a new /proc, which the kernel refuses while parts of it are masked
  env_file:
    - {path: private/models.env, required: false}
  # The worker keeps `setup` from the stores, unless RSI_SETUP_ALLOW says otherwise.
  networks: [stores, agents]

x-agent-environment: &agent-environment
  <<: *worker-stores
  RSI_WORKER_DIR: /var/lib/rsi
  PI_CODING_AGENT_DIR: /var/lib/pi
  CLAUDE_CONFIG_DIR: /var/lib/claude
  CODEX_HOME: /var/lib/codex

services:
  postgres:
    image: postgres:17
    # Each API or worker process opens up to 16 connections.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: rsi
      POSTGRES_DB: rsi
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    shm_size: 256m
    networks: [stores]
    restart: unless-stopped
    stop_grace_period: 1m
    logging: *logging
    healthcheck:
      # Over TCP, since the server that the image starts to set itself up listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=rsi]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:8
    user: redis
    # It holds only wake-ups, so it saves nothing and may drop any.
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env}
      - --save
      - ""
      - --maxmemory
      - 64mb
      - --maxmemory-policy
      - allkeys-lru
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    networks: [stores]
    restart: unless-stopped
    logging: *logging
    healthcheck:
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]
      interval: 5s

  migrate:
    <<: *rsi
    command: [rsi, admin, migrate]
    environment:
      <<: *stores
      RSI_ADMIN_TOKEN: ${RSI_ADMIN_TOKEN:?set it in .env}
      RSI_WORKER_PASSWORD: ${WORKER_PASSWORD:?set it in .env}
    networks: [stores]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *rsi
    command: [rsi, serve, --host=0.0.0.0, --port=8000]
    environment:
      <<: *stores
      RSI_METRICS_TOKEN: ${RSI_METRICS_TOKEN:-}
      RSI_WEBHOOK_URL: ${RSI_WEBHOOK_URL:-}
    # It speaks plain HTTP, so only a proxy on this machine should reach it.
    ports: ["${API_ADDRESS:-127.0.0.1:8000}:8000"]
    networks: [stores, front]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
      interval: 10s
      start_period: 30s

  probe:
    <<: *agent-worker
    command: [rsi, worker, --queues=probe, "--slots=${PROBE_SLOTS:-4}"]
    environment:
      <<: *agent-environment
      RSI_WORKER_NAME: probe
      RSI_SECRETS_DIR: /run/rsi-secrets
    volumes:
      - /var/lib/rsi
      - ./private/pi:/var/lib/pi
      - ./private/claude:/var/lib/claude:ro
      - ./private/codex:/var/lib/codex:ro
      - ./private/read:/run/rsi-secrets:ro

  edit:
    <<: *agent-worker
    command: [rsi, worker, --queues=edit, "--slots=${EDIT_SLOTS:-4}"]
    environment:
      <<: *agent-environment
      RSI_WORKER_NAME: edit
    volumes:
      - /var/lib/rsi
      - ./private/pi:/var/lib/pi
      - ./private/claude:/var/lib/claude:ro
      - ./private/codex:/var/lib/codex:ro

  # Only this one can push. It has no model keys and runs no agent, so it keeps Docker's filters.
  adopt:
    <<: *worker
    command: [rsi, worker, --queues=adopt, --slots=2]
    environment:
      <<: *worker-stores
      RSI_WORKER_NAME: adopt
      RSI_WORKER_DIR: /var/lib/rsi
      RSI_SECRETS_DIR: /run/rsi-secrets
    volumes:
      - /var/lib/rsi
      - ./private/push:/run/rsi-secrets:ro
    networks: [stores, adoption]

networks:
  stores: {internal: true}
  front:
  agents:
  adoption:

volumes:
  postgres:
