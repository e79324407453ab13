#!/bin/sh
# Prints new passwords for a cluster, and its first admin token, as NAME=VALUE lines.
# Usage: (umask 077 && deploy/secrets.sh >deploy/.env)
set -eu

for name in NATS_ROUTE_PASSWORD NATS_SCHEDULER_PASSWORD NATS_GATEWAY_PASSWORD NATS_PLANNER_PASSWORD \
    NATS_IMPLEMENTER_RUNNER_PASSWORD NATS_REVIEWER_RUNNER_PASSWORD NATS_WORKTREE_MANAGER_PASSWORD \
    NATS_NOTIFIER_PASSWORD NATS_FORGE_PASSWORD NATS_READER_PASSWORD POSTGRES_PASSWORD SUBCREW_TOKEN; do
    # NATS would read a leading digit as the start of a number.
    echo "$name=s$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done
