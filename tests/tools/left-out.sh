#!/bin/sh
# Prints the checks whose programs are missing from target/tools/bin, one a line: a script, or the
# start of tests' names. With --why, says instead what is missing, and how to get it.
set -eu

bin=${SUBCREW_TOOLS:-$(cd "$(dirname "$0")/../.." && pwd)/target/tools}/bin
why=${1:-}
conda='install micromamba'
jaeger=operations::telemetry::jaeger
compose="cluster::compose operations::backup operations::permissions operations::tls $jaeger"

needs() {
    [ -x "$bin/$1" ] && return
    if [ "$why" = --why ]; then
        echo "Left out, for want of $1: $3"
        echo "  To run them, $2, or link your own $1 into $bin."
    else
        echo "$3" | tr ' ' '\n'
    fi
}

needs buf "$conda" tests/protos.sh
needs grpcurl "$conda" gateway::access::over_tls_grpcurl
needs grpcurl "$conda" limits::grpc
needs gitea "$conda" forge::gitea
needs helm "$conda" cluster::helm
needs docker-compose "$conda" "$compose"
needs jaeger-all-in-one "$conda" "$jaeger"
needs nats-server 'use Debian (they need version 2.15 or later)' \
    "$compose cluster::helm cluster::plain faults:: local_mode::a_newer_nats_server stored::a_newer_nats_server"

if [ ! -e "$bin/../github/installed" ]; then
    if [ "$why" = --why ]; then
        echo "Left out, for want of GitHub's description of its API: forge::github cluster::compose::the_forge"
        echo "  To run them, run tests/tools/forges.sh."
    else
        printf '%s\n' forge::github cluster::compose::the_forge
    fi
fi

if [ ! -w /dev/loop-control ] || ! PATH=$PATH:/usr/sbin command -v mkfs.ext4 >/dev/null; then
    if [ "$why" = --why ]; then
        echo "Left out, for want of loop devices: faults::power_cuts"
        echo "  To run them, be root on Linux, and install e2fsprogs."
    else
        echo faults::power_cuts
    fi
fi

if ! PATH=$PATH:/usr/sbin unshare --net --ipc --pid --mount-proc --fork ip link add type bridge 2>/dev/null; then
    if [ "$why" = --why ]; then
        echo "Left out, for want of network namespaces: faults::"
        echo "  To run them, be root on Linux, and install iproute2."
    else
        echo faults::
    fi
fi
