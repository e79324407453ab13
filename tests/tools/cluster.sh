#!/bin/sh
# Installs what the cluster tests need in target/tools/bin: nats-server, from a newer Debian, and Helm,
# Compose and Jaeger, from conda-forge. A program that is there already is kept. One that this machine
# has no source for is passed over, and left-out.sh then names its tests.
set -eu

into=${SUBCREW_TOOLS:-$(cd "$(dirname "$0")/../.." && pwd)/target/tools}
mkdir -p "$into/bin"

from_conda() {
    command -v micromamba >/dev/null || return 0
    # An install that was cut short leaves a folder that micromamba refuses.
    rm -rf "$into/conda"
    micromamba create --quiet --yes --prefix "$into/conda" --override-channels --channel conda-forge "$@"
    for program in helm docker-compose jaeger-all-in-one; do
        ln -sf "../conda/bin/$program" "$into/bin/"
    done
}

# Unpacks the package beside the system's own, with a private source list and state. apt takes
# Debian 14's 2.15 or later. Should that release drop the package before it is stable, apt takes Debian
# 13's 2.10.27, which now and then leaves a server out of a new cluster.
from_debian() {
    keys=/usr/share/keyrings/debian-archive-keyring.gpg
    [ -f "$keys" ] || return 0
    # shellcheck disable=SC2016 # They are apt's own variables.
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(COMPONENT)' |
        grep -m 1 '/debian/ main$') || return 0
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    mkdir -p lists/partial
    for release in trixie forky; do
        echo "deb [signed-by=$keys target=Packages] ${mirror% main} $release main"
    done >sources.list
    set -- -qq -o Acquire::Retries=5 -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=- \
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)"
    apt-get "$@" update
    apt-get "$@" download nats-server
    dpkg-deb -x nats-server_*.deb unpacked
    unpacked/usr/sbin/nats-server --version
    mv unpacked/usr/sbin/nats-server "$into/bin/"
}

([ -x "$into/bin/nats-server" ] || from_debian) &
debian=$!
if [ ! -x "$into/bin/helm" ] || [ ! -x "$into/bin/docker-compose" ] || [ ! -x "$into/bin/jaeger-all-in-one" ]; then
    from_conda kubernetes-helm=4.2 docker-compose=5.5 jaeger-all-in-one=1.31
fi
wait "$debian"
