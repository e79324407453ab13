# Two images, which deploy/images.sh builds:
#   services, the default   subcrew and git, for every service that runs no agent and no check
#   worker                  the same with the agent programs, common toolchains, and NATS for local mode
ARG BASE=docker.io/library/debian:trixie-slim
# With `prebuilt`, nothing is compiled: the program is target/image/subcrew.
ARG PROGRAM=compiled

FROM docker.io/library/rust:1.95-trixie AS compiled
WORKDIR /src
COPY . .
RUN cargo build --locked --profile dist --package subcrew && cp target/dist/subcrew /

FROM scratch AS prebuilt
COPY target/image/subcrew /

FROM ${PROGRAM} AS program

FROM ${BASE} AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home subcrew \
    && install -d -o subcrew -g subcrew -m 700 /var/lib/subcrew
WORKDIR /home/subcrew
ENV SUBCREW_HOME=/var/lib/subcrew/home
ENTRYPOINT ["subcrew"]

FROM base AS worker
RUN apt-get update \
    && apt-get install -y --no-install-recommends build-essential cargo default-jdk-headless golang-go jq \
        maven nats-server npm pkg-config python3-dev python3-pip python3-pytest python3-venv ripgrep unzip \
    && rm -rf /var/lib/apt/lists/*
# The versions that the tests run.
COPY tests/agents/package.json tests/agents/package-lock.json /opt/agents/
RUN cd /opt/agents && npm ci --no-audit --no-fund --cache /tmp/npm \
    && rm -rf /tmp/npm node_modules/*-musl node_modules/@*/*-musl \
    && for name in claude codex gemini opencode; do ln -s "$PWD/node_modules/.bin/$name" /usr/local/bin/; done
COPY --from=program /subcrew /usr/local/bin/
USER 10001:10001

FROM base AS services
COPY --from=program /subcrew /usr/local/bin/
USER 10001:10001
