# A cluster on one machine: three NATS servers, Postgres, Jaeger, two schedulers, two gateways, a
# notifier, a forge service and three hosts. images.sh builds its images, and .env has its
# passwords: see docs/operations.md.
name: subcrew

x-nats: &nats
  image: nats:2.15.1-alpine
  command: [--config, /etc/nats/nats.conf]
  restart: unless-stopped
  healthcheck:
    test: [CMD, wget, -q, -O, "-", "http://127.0.0.1:8222/healthz"]
    interval: 10s
    start_period: 1m

x-nats-environment: &nats-environment
  NATS_LISTEN: 0.0.0.0:4222
  NATS_CLUSTER: 0.0.0.0:6222
  NATS_MONITOR: 0.0.0.0:8222
  NATS_STORE: /data
  NATS_STORE_LIMIT: ${NATS_STORE_LIMIT:-20Gi}
  NATS_ROUTES: >-
    ["nats://route:${NATS_ROUTE_PASSWORD}@nats-1:6222",
    "nats://route:${NATS_ROUTE_PASSWORD}@nats-2:6222",
    "nats://route:${NATS_ROUTE_PASSWORD}@nats-3:6222"]
  NATS_ROUTE_PASSWORD: ${NATS_ROUTE_PASSWORD:?write .env with secrets.sh}
  NATS_SCHEDULER_PASSWORD: ${NATS_SCHEDULER_PASSWORD:?}
  NATS_GATEWAY_PASSWORD: ${NATS_GATEWAY_PASSWORD:?}
  NATS_PLANNER_PASSWORD: ${NATS_PLANNER_PASSWORD:?}
  NATS_IMPLEMENTER_RUNNER_PASSWORD: ${NATS_IMPLEMENTER_RUNNER_PASSWORD:?}
  NATS_REVIEWER_RUNNER_PASSWORD: ${NATS_REVIEWER_RUNNER_PASSWORD:?}
  NATS_WORKTREE_MANAGER_PASSWORD: ${NATS_WORKTREE_MANAGER_PASSWORD:?}
  NATS_NOTIFIER_PASSWORD: ${NATS_NOTIFIER_PASSWORD:?}
  NATS_FORGE_PASSWORD: ${NATS_FORGE_PASSWORD:?add one to .env, as secrets.sh makes them}
  NATS_READER_PASSWORD: ${NATS_READER_PASSWORD:?}

x-service: &service
  image: subcrew:0.1.0
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  healthcheck:
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7451/readyz"]
    interval: 10s
    start_period: 1m

x-environment: &environment
  SUBCREW_HOME: /var/lib/subcrew/home
  SUBCREW_PROBES: 0.0.0.0:7451
  SUBCREW_LOG_FORMAT: json
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: http://jaeger:4318/v1/traces
  # Jaeger takes no metrics.
  OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: ${OTEL_EXPORTER_OTLP_METRICS_ENDPOINT:-}

x-gateway: &gateway
  <<: *service
  command: [serve, gateway]
  volumes: [./tls:/etc/subcrew/tls:ro]
  environment:
    <<: *environment
    SUBCREW_NATS_URL: nats://gateway:${NATS_GATEWAY_PASSWORD}@nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
    SUBCREW_DATABASE_URL: postgres://subcrew:${POSTGRES_PASSWORD}@postgres:5432/subcrew
    SUBCREW_LISTEN: 0.0.0.0:7450
    SUBCREW_TOKEN: ${SUBCREW_TOKEN:?}
    # Such as /etc/subcrew/tls/cert.pem and /etc/subcrew/tls/key.pem.
    SUBCREW_TLS_CERT: ${SUBCREW_TLS_CERT:-}
    SUBCREW_TLS_KEY: ${SUBCREW_TLS_KEY:-}

# A host is four containers that share a volume and their processes: the worktree-manager ends what
# a runner has left behind. The sandbox needs no privileges, and hides /etc/subcrew and those processes
# from agents and checks.
x-worker: &worker
  <<: *service
  image: ${SUBCREW_WORKER_IMAGE:-subcrew-worker:0.1.0}
  # SUBCREW_DRAIN, and then time to save the work that is cut short.
  stop_grace_period: 3m

x-worker-environment: &worker-environment
  <<: *environment
  SUBCREW_DRAIN: 2m
  SUBCREW_SLOTS: ${SUBCREW_SLOTS:-4}
  SUBCREW_LEASE: ${SUBCREW_LEASE:-30s}

x-planner: &planner
  <<: *worker
  command: [serve, planner]
  env_file: [{ path: agents.env, required: false }]
  environment: &planner-environment
    <<: *worker-environment
    SUBCREW_NATS_URL: nats://planner:${NATS_PLANNER_PASSWORD}@nats-1:4222,nats://nats-2:4222,nats://nats-3:4222

x-implementer-runner: &implementer-runner
  <<: *worker
  command: [serve, implementer-runner]
  env_file: [{ path: agents.env, required: false }]
  environment: &implementer-runner-environment
    <<: *worker-environment
    SUBCREW_NATS_URL: nats://implementer-runner:${NATS_IMPLEMENTER_RUNNER_PASSWORD}@nats-1:4222,nats://nats-2:4222,nats://nats-3:4222

x-reviewer-runner: &reviewer-runner
  <<: *worker
  command: [serve, reviewer-runner]
  env_file: [{ path: agents.env, required: false }]
  environment: &reviewer-runner-environment
    <<: *worker-environment
    SUBCREW_NATS_URL: nats://reviewer-runner:${NATS_REVIEWER_RUNNER_PASSWORD}@nats-1:4222,nats://nats-2:4222,nats://nats-3:4222

x-worktree-manager: &worktree-manager
  <<: *worker
  command: [serve, worktree-manager]
  init: true
  environment: &worktree-manager-environment
    <<: *worker-environment
    SUBCREW_NATS_URL: nats://worktree-manager:${NATS_WORKTREE_MANAGER_PASSWORD}@nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
    GIT_CONFIG_GLOBAL: /etc/subcrew/git/config

services:
  nats-1:
    <<: *nats
    environment: { <<: *nats-environment, NATS_NAME: nats-1 }
    volumes: [nats-1:/data, ./helm/files/nats.conf:/etc/nats/nats.conf:ro]
    ports: [127.0.0.1:4222:4222]
  nats-2:
    <<: *nats
    environment: { <<: *nats-environment, NATS_NAME: nats-2 }
    volumes: [nats-2:/data, ./helm/files/nats.conf:/etc/nats/nats.conf:ro]
  nats-3:
    <<: *nats
    environment: { <<: *nats-environment, NATS_NAME: nats-3 }
    volumes: [nats-3:/data, ./helm/files/nats.conf:/etc/nats/nats.conf:ro]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: subcrew
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]

  jaeger:
    image: jaegertracing/jaeger:2.10.0
    restart: unless-stopped
    ports: [127.0.0.1:16686:16686]

  scheduler:
    <<: *service
    command: [serve, scheduler]
    deploy: { replicas: 2 }
    # A server is not healthy while it has streams that it cannot open. A scheduler would start a new log beside them.
    depends_on: { nats-1: { condition: service_healthy } }
    environment:
      <<: *environment
      SUBCREW_NATS_URL: nats://scheduler:${NATS_SCHEDULER_PASSWORD}@nats-1:4222,nats://nats-2:4222,nats://nats-3:4222

  gateway-1: { <<: *gateway, ports: ["127.0.0.1:7450:7450"] }
  gateway-2: { <<: *gateway, ports: ["127.0.0.1:7460:7450"] }

  notifier:
    <<: *service
    command: [serve, notifier]
    volumes: [./notify:/etc/subcrew/notify:ro]
    environment:
      <<: *environment
      SUBCREW_NATS_URL: nats://notifier:${NATS_NOTIFIER_PASSWORD}@nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
      # Such as /etc/subcrew/notify/notify.toml.
      SUBCREW_NOTIFY: ${SUBCREW_NOTIFY:-}

  # Only one may run. Its clones can be made again, so it has no volume.
  forge:
    <<: *service
    command: [serve, forge]
    init: true
    environment:
      <<: *environment
      SUBCREW_NATS_URL: nats://forge:${NATS_FORGE_PASSWORD}@nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
      SUBCREW_FORGE_URL: ${SUBCREW_FORGE_URL:-}
      SUBCREW_FORGE_TOKEN: ${SUBCREW_FORGE_TOKEN:-}

  worktree-manager-a:
    <<: *worktree-manager
    environment: { <<: *worktree-manager-environment, SUBCREW_HOST: a }
    volumes: [host-a:/var/lib/subcrew, ./git:/etc/subcrew/git:ro]
  reviewer-runner-a:
    <<: *reviewer-runner
    environment: { <<: *reviewer-runner-environment, SUBCREW_HOST: a }
    volumes: [host-a:/var/lib/subcrew]
    pid: service:worktree-manager-a
  implementer-runner-a:
    <<: *implementer-runner
    environment: { <<: *implementer-runner-environment, SUBCREW_HOST: a }
    volumes: [host-a:/var/lib/subcrew]
    pid: service:worktree-manager-a
  planner-a:
    <<: *planner
    environment: { <<: *planner-environment, SUBCREW_HOST: a }
    volumes: [host-a:/var/lib/subcrew]
    pid: service:worktree-manager-a

  worktree-manager-b:
    <<: *worktree-manager
    environment: { <<: *worktree-manager-environment, SUBCREW_HOST: b }
    volumes: [host-b:/var/lib/subcrew, ./git:/etc/subcrew/git:ro]
  reviewer-runner-b:
    <<: *reviewer-runner
    environment: { <<: *reviewer-runner-environment, SUBCREW_HOST: b }
    volumes: [host-b:/var/lib/subcrew]
    pid: service:worktree-manager-b
  implementer-runner-b:
    <<: *implementer-runner
    environment: { <<: *implementer-runner-environment, SUBCREW_HOST: b }
    volumes: [host-b:/var/lib/subcrew]
    pid: service:worktree-manager-b
  planner-b:
    <<: *planner
    environment: { <<: *planner-environment, SUBCREW_HOST: b }
    volumes: [host-b:/var/lib/subcrew]
    pid: service:worktree-manager-b

  worktree-manager-c:
    <<: *worktree-manager
    environment: { <<: *worktree-manager-environment, SUBCREW_HOST: c }
    volumes: [host-c:/var/lib/subcrew, ./git:/etc/subcrew/git:ro]
  reviewer-runner-c:
    <<: *reviewer-runner
    environment: { <<: *reviewer-runner-environment, SUBCREW_HOST: c }
    volumes: [host-c:/var/lib/subcrew]
    pid: service:worktree-manager-c
  implementer-runner-c:
    <<: *implementer-runner
    environment: { <<: *implementer-runner-environment, SUBCREW_HOST: c }
    volumes: [host-c:/var/lib/subcrew]
    pid: service:worktree-manager-c
  planner-c:
    <<: *planner
    environment: { <<: *planner-environment, SUBCREW_HOST: c }
    volumes: [host-c:/var/lib/subcrew]
    pid: service:worktree-manager-c

volumes:
  nats-1:
  nats-2:
  nats-3:
  postgres:
  host-a:
  host-b:
  host-c:
