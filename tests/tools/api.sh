#!/bin/sh
# Installs buf and grpcurl in target/tools/bin, from conda-forge. A program that is there already is
# kept. Without micromamba they are passed over, and left-out.sh then names their checks.
set -eu

into=${SUBCREW_TOOLS:-$(cd "$(dirname "$0")/../.." && pwd)/target/tools}
[ -x "$into/bin/buf" ] && [ -x "$into/bin/grpcurl" ] && exit 0
mkdir -p "$into/bin"
command -v micromamba >/dev/null || exit 0
# An install that was cut short leaves a folder that micromamba refuses.
rm -rf "$into/api"
micromamba create --quiet --yes --prefix "$into/api" --override-channels --channel conda-forge \
    buf=1.66 grpcurl=1.9
ln -sf ../api/bin/buf ../api/bin/grpcurl "$into/bin/"
