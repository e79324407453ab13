#!/bin/sh
# Installs what the checks need, and runs them all. Tests start their own servers, on loopback.
set -eu
cd "$(dirname "$0")/.."

deploy/install-missing.sh cc nats-server bwrap npm python3 git-lfs shellcheck jq chromium openssl postgres curl \
    tmux make ip ssh-keygen
if ! cargo fmt --version >/dev/null 2>&1 || ! cargo clippy --version >/dev/null 2>&1; then
    rustup component add rustfmt clippy
fi
tests/agents/install.sh
tests/tools/api.sh
tests/tools/cluster.sh
tests/tools/forges.sh
left_out=$(tests/tools/left-out.sh)

cargo fmt --check
echo "$left_out" | grep -qx tests/protos.sh || tests/protos.sh
tests/board/check.sh
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
cargo clippy --locked --workspace --all-targets -- -D warnings
tests/test.sh --profile all
