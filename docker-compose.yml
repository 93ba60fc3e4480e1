# docker compose up                      nearbit on 127.0.0.1:7128, with its data in Redis
# docker compose --profile replicas up   also a second replica, and a proxy for both on 127.0.0.1:7129

x-nearbit: &nearbit
  build:
    context: .
    args:
      BASE_IMAGE: ${BASE_IMAGE:-python:3.14-slim}
  environment:
    NEARBIT_REDIS_URL: redis://redis:6379/0
    NEARBIT_API_KEY: ${NEARBIT_API_KEY:-}
    NEARBIT_READ_KEY: ${NEARBIT_READ_KEY:-}
    # Safe only because the ports below are published on loopback. Set the keys before you change that.
    NEARBIT_ALLOW_UNAUTHENTICATED: "true"
    NEARBIT_ALLOWED_HOSTS: nearbit,proxy
    NEARBIT_WORKERS: ${NEARBIT_WORKERS:-1}
  volumes:
    - kernels:/var/cache/nearbit
  depends_on:
    redis:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 30s

services:
  redis:
    image: redis:8
    # Every acknowledged write is on disk, and no key is ever evicted.
    command: redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction --save ""
    volumes:
      - redis:/data
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s
      start_period: 120s
    restart: unless-stopped

  nearbit:
    <<: *nearbit
    ports:
      - 127.0.0.1:7128:7128

  replica:
    <<: *nearbit
    profiles: [replicas]

  proxy:
    image: nginx:1.28
    profiles: [replicas]
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
    ports:
      - 127.0.0.1:7129:7129
    depends_on:
      nearbit:
        condition: service_healthy
      replica:
        condition: service_healthy
    restart: unless-stopped

volumes:
  redis:
  kernels:
