# export HALFSPACE_API_KEY=$(openssl rand -hex 24) HALFSPACE_REDIS_PASSWORD=$(openssl rand -hex 24)
# docker compose up --build --scale worker=2

x-halfspace: &halfspace
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    redis:
      condition: service_healthy

x-redis-url: &redis-url
  redis://:${HALFSPACE_REDIS_PASSWORD:?set it to letters and digits, as from openssl rand -hex 24}@redis:6379/0

services:
  api:
    <<: *halfspace
    command: ["halfspace", "api", "--host", "0.0.0.0", "--port", "8000"]
    environment:
      HALFSPACE_API_KEY: ${HALFSPACE_API_KEY:?set it, as from openssl rand -hex 24}
      HALFSPACE_PREDICT_KEY: ${HALFSPACE_PREDICT_KEY:-}
      HALFSPACE_PUBLIC_URL: ${HALFSPACE_PUBLIC_URL:-}
      HALFSPACE_REDIS_URL: *redis-url
      HALFSPACE_REDIS_FOLDER: /redis
      HALFSPACE_OBJECT_STORE: /datasets
      HALFSPACE_SCRATCH: /scratch
    volumes:
      - datasets:/datasets
      - scratch:/scratch # Through it they share one memory budget.
      - redis:/redis:ro # Only to watch the free disk space.
    ports:
      - "8000:8000"
    stop_grace_period: 35s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')
      interval: 10s
      timeout: 5s

  worker:
    <<: *halfspace
    command: ["halfspace", "worker", "--workers", "1"]
    environment:
      HALFSPACE_REDIS_URL: *redis-url
      HALFSPACE_OBJECT_STORE: /datasets
      HALFSPACE_SCRATCH: /scratch
    volumes:
      - datasets:/datasets:ro
      - scratch:/scratch # Through it they share one memory budget.
    healthcheck:
      test: ["CMD", "python", "-m", "worker.health"]
      interval: 30s
      timeout: 10s
      start_period: 2m

  redis:
    image: redis:7.2
    restart: unless-stopped
    user: redis
    # The password goes in on standard input, since other users can read a command line.
    command:
      - sh
      - -c
      - |
        rm -f temp-rewriteaof-*.aof
        # A transaction that a crash cut short leaves the log only if it is loaded twice running.
        if [ -d appendonlydir ] && ! redis-check-aof appendonlydir/*.manifest; then
          redis-server --port 0 --unixsocket once.sock --pidfile once.pid --appendonly yes --save "" |
            { grep -qi "ready to accept" && kill "$$(cat once.pid)"; cat; }
        fi
        exec redis-server - <<END
        port 6379
        dir /data
        requirepass $$REDISCLI_AUTH
        appendonly yes
        appendfsync always
        aof-use-rdb-preamble no
        auto-aof-rewrite-min-size 1gb
        save ""
        maxmemory-policy noeviction
        END
    environment:
      REDISCLI_AUTH: ${HALFSPACE_REDIS_PASSWORD:?}
    volumes:
      - redis:/data
    healthcheck:
      test: ["CMD-SHELL", "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s
      timeout: 5s
      start_period: 2m

volumes:
  datasets:
  scratch:
  redis:
