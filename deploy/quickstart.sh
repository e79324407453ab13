#!/bin/sh
# Installs what subcrew needs, builds it into Cargo's bin folder, and runs its demo.
set -eu
cd "$(dirname "$0")/.."

deploy/install-missing.sh cc nats-server bwrap
root=${CARGO_INSTALL_ROOT:-${CARGO_HOME:-$HOME/.cargo}}
cargo install --locked --profile quick --path services/cli --root "$root"
"$root/bin/subcrew" demo
