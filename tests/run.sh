#!/bin/sh
# Installs what the checks need, and runs them all. Tests start their own servers, on loopback.
set -eu
cd "$(dirname "$0")/.."

deploy/install-missing.sh cc nats-server bwrap npm python3 git-lfs shellcheck jq chromium openssl postgres curl \
    tmux make ip ssh-keygen
cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
tests/agents/install.sh
tests/tools/api.sh
tests/tools/cluster.sh
tests/tools/forges.sh
left_out=$(tests/tools/left-out.sh)

cargo fmt --check
echo "$left_out" | grep -qx tests/protos.sh || tests/protos.sh
tests/board/check.sh
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
# Its build runs clippy on all targets, with warnings denied.
tests/test.sh --profile all
