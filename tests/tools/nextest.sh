#!/bin/sh
# Installs cargo-nextest in target/tools/bin, unless it is there or Cargo finds it already. It comes from
# conda-forge if there is micromamba, and is otherwise built from source.
set -eu

into=${SUBCREW_TOOLS:-$(cd "$(dirname "$0")/../.." && pwd)/target/tools}
PATH=$PATH:$into/bin cargo nextest --version >/dev/null 2>&1 && exit 0
mkdir -p "$into/bin"
if command -v micromamba >/dev/null; then
    # An install that was cut short leaves a folder that micromamba refuses.
    rm -rf "$into/nextest"
    micromamba create --quiet --yes --prefix "$into/nextest" --override-channels --channel conda-forge cargo-nextest
    ln -sf ../nextest/bin/cargo-nextest "$into/bin/"
else
    cargo install --locked --root "$into" cargo-nextest@0.9.143
fi
