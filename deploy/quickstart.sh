#!/bin/sh
# Installs what subcrew needs, builds it into Cargo's bin folder, and runs its demo.
# What it cannot install, it names before the build begins.
set -eu
cd "$(dirname "$0")/.."

stop() {
    printf '%s\n' "$@" >&2
    exit 1
}

# at_least VERSION LEAST, by their first two numbers.
at_least() {
    echo "$1 $2" | awk '{ split($1, a, "."); split($2, b, "."); exit a[1] * 1000 + a[2] < b[1] * 1000 + b[2] }'
}

cargo_home=${CARGO_HOME:-$HOME/.cargo}
users_path=$PATH
# rustup's folder is not in PATH until the next login, and a distribution's Rust is usually too old.
PATH=$cargo_home/bin:$PATH
needed=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
rust=$(cargo --version 2>/dev/null | cut -d ' ' -f 2)
if ! at_least "${rust:-0}" "$needed"; then
    remedy='Install it with rustup (https://rustup.rs)'
    if command -v rustup >/dev/null; then remedy="Run 'rustup update stable && rustup default stable'"; fi
    stop "subcrew needs Rust $needed or later, and this machine has ${rust:-none}." "$remedy, and run this again."
fi

deploy/install-missing.sh cc git nats-server bwrap ca-certificates
git=$(git --version | cut -d ' ' -f 3)
at_least "$git" 2.38 || stop "subcrew needs git 2.38 or later, and this machine has $git."

if [ "$(uname -s)" != Linux ]; then
    echo "Only Linux has a sandbox, which the demo needs: see docs/agents.md for running without one." >&2
elif ! at_least "$(uname -r)" 6.2 && ! refusal=$(bwrap --unshare-all --ro-bind / / true 2>&1); then
    stop "subcrew's sandbox needs Linux 6.2 or later, or bubblewrap. This is Linux $(uname -r), and:" "$refusal" \
        "Allow user namespaces or install a newer kernel, and run this again."
fi

root=${CARGO_INSTALL_ROOT:-$cargo_home}
cargo install --locked --profile quick --path services/cli --root "$root"
case :$users_path: in
*:"$root/bin":*) ;;
*) trap 'echo "To run it as subcrew, first: export PATH=\"$root/bin:\$PATH\"" >&2' EXIT ;;
esac
"$root/bin/subcrew" demo
