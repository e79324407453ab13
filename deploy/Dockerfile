# The image of every service. Build it from the repository's root:
#   docker build -f deploy/Dockerfile -t subcrew:0.1.0 .
# It holds no agent program and no toolchain. For the workers, build your own image FROM it.
FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --profile dist --package subcrew

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home subcrew \
    && install -d -o subcrew -g subcrew -m 700 /var/lib/subcrew
COPY --from=build /src/target/dist/subcrew /usr/local/bin/
USER 10001:10001
WORKDIR /home/subcrew
ENV SUBCREW_HOME=/var/lib/subcrew/home
ENTRYPOINT ["subcrew"]
