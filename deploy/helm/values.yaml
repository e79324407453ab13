# Built by deploy/images.sh, as is the workers' image.
image: subcrew:0.1.0
imagePullSecrets: []

# An existing Secret with the lines that deploy/secrets.sh prints, and SUBCREW_DATABASE_URL.
secret: subcrew

# More variables for every service, such as OTEL_EXPORTER_OTLP_ENDPOINT.
env: {}

nats:
  image: nats:2.15.1-alpine
  # Each server's volume, and its limit. A whole number of Mi, Gi or Ti.
  storage: 20Gi
  # An existing Secret with the keys ca.crt, tls.crt and tls.key, for TLS to NATS and between its servers.
  # The certificate names RELEASE-nats-N.RELEASE-nats for N from 0 to 2, and is for servers and clients.
  tlsSecret: ""
  resources: {}

scheduler:
  replicas: 2
  resources: {}

gateway:
  replicas: 2
  # An existing Secret of the type kubernetes.io/tls. Without one the gateway speaks plain HTTP/2.
  tlsSecret: ""
  serviceType: ClusterIP
  resources: {}

notifier:
  # An existing Secret with the key notify.toml. Without one no notifier runs.
  secret: ""
  resources: {}

forge:
  # An existing Secret with the key SUBCREW_FORGE_TOKEN. Without one no forge service runs.
  secret: ""
  # The one forge that the token is sent to.
  url: https://github.com
  resources: {}

# Each pod is a host: a planner, both runners, and their worktree-manager.
workers:
  # subcrew-worker, or your own image with the agent programs and your projects' toolchains. Default: `image`.
  image: ""
  replicas: 3
  # Jobs at once in each runner, and checks at once in the pod.
  slots: 4
  checks: 4
  lease: 30s
  # How long the jobs of a pod that is being stopped may go on.
  drainSeconds: 600
  # An existing Secret whose keys are the agents' variables, such as ANTHROPIC_API_KEY.
  agentSecret: ""
  # An existing Secret that only the worktree-manager gets, in /etc/subcrew/git, which the sandbox
  # hides from checks. Its key `config` is git's configuration.
  gitSecret: ""
  # Enough for the sandbox, which in a container uses Landlock, and needs Linux 6.2 or later on the node.
  seccompProfile: { type: RuntimeDefault }
  # For each container.
  resources: {}
  nodeSelector: {}
  tolerations: []
  # Needs KEDA.
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 10
