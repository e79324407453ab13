apiVersion: v2
name: subcrew
description: Runs development plans with coding agents, checks and reviews
version: 0.1.0
appVersion: 0.1.0
# The worktree-manager is a sidecar container.
kubeVersion: ">=1.29.0-0"
