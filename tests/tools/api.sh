#!/bin/sh
# Installs buf and grpcurl in target/tools/bin, from conda-forge. A program that is there already is
# kept, so on a system without micromamba, link your own copies there.
set -eu

into=${SUBCREW_TOOLS:-$(cd "$(dirname "$0")/../.." && pwd)/target/tools}
[ -x "$into/bin/buf" ] && [ -x "$into/bin/grpcurl" ] && exit 0
if ! command -v micromamba >/dev/null; then
    echo "micromamba is missing: install it, or put buf and grpcurl in $into/bin" >&2
    exit 1
fi
mkdir -p "$into/bin"
# An install that was cut short leaves a folder that micromamba refuses.
rm -rf "$into/api"
micromamba create --quiet --yes --prefix "$into/api" --override-channels --channel conda-forge \
    buf=1.66 grpcurl=1.9
ln -sf ../api/bin/buf ../api/bin/grpcurl "$into/bin/"
