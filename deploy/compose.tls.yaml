# Adds TLS to NATS, with the files ca.crt, tls.crt and tls.key of the folder nats-tls: see docs/operations.md.
# To use it, add this line to .env: COMPOSE_FILE=compose.yaml:compose.tls.yaml

x-server: &server
  command: [--config, /etc/nats/nats-tls.conf]
  environment:
    NATS_TLS_CA: /etc/tls/ca.crt
    NATS_TLS_CERT: /etc/tls/tls.crt
    NATS_TLS_KEY: /etc/tls/tls.key
  volumes: [./helm/files/nats-tls.conf:/etc/nats/nats-tls.conf:ro, ./nats-tls:/etc/tls:ro]

# The servers' key is not for these.
x-client: &client
  environment: { SUBCREW_NATS_CA: /etc/subcrew/nats/ca.crt }
  volumes: [./nats-tls/ca.crt:/etc/subcrew/nats/ca.crt:ro]

services:
  nats-1: *server
  nats-2: *server
  nats-3: *server
  scheduler: *client
  gateway-1: *client
  gateway-2: *client
  notifier: *client
  forge: *client
  worktree-manager-a: *client
  reviewer-runner-a: *client
  implementer-runner-a: *client
  planner-a: *client
  worktree-manager-b: *client
  reviewer-runner-b: *client
  implementer-runner-b: *client
  planner-b: *client
  worktree-manager-c: *client
  reviewer-runner-c: *client
  implementer-runner-c: *client
  planner-c: *client
