#!/bin/sh
# Installs those of the named programs that this machine lacks, with apt or Homebrew.
# Usage: install-missing.sh PROGRAM...
set -eu

PATH=$PATH:/usr/sbin
packages=
for program in "$@"; do
    command -v "$program" >/dev/null && continue
    # Debian keeps the server off the PATH.
    [ "$program" = postgres ] && ls /usr/lib/postgresql/*/bin/postgres >/dev/null 2>&1 && continue
    [ "$program" = ca-certificates ] && { [ -s /etc/ssl/certs/ca-certificates.crt ] || ! command -v apt-get >/dev/null; } && continue
    case "$(uname -s) $program" in
    "Darwin bwrap" | "Darwin ip") ;;
    "Darwin cc") echo "run 'xcode-select --install', and then this again" >&2 && exit 1 ;;
    "Darwin npm") packages="$packages node" ;;
    *" bwrap") packages="$packages bubblewrap" ;;
    *" cc") packages="$packages build-essential" ;;
    *" ip") packages="$packages iproute2" ;;
    *" ssh-keygen") packages="$packages openssh-client" ;;
    *" postgres") packages="$packages postgresql" ;;
    *) packages="$packages $program" ;;
    esac
done
[ -n "$packages" ] || exit 0

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

echo "Installing:$packages" >&2
# shellcheck disable=SC2086 # The list is split on purpose.
if command -v apt-get >/dev/null; then
    if [ "$(id -u)" != 0 ] && ! command -v sudo >/dev/null; then
        echo "there is no sudo: as root, run 'apt-get update && apt-get install$packages', and then this again" >&2
        exit 1
    fi
    as_root apt-get update -q
    for package in $packages; do
        apt-cache show "$package" >/dev/null 2>&1 && continue
        echo "apt has no package $package: install it yourself or, on Ubuntu, enable 'universe', and run this again" >&2
        exit 1
    done
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $packages
    # The package may start a server that is open to the network. subcrew runs a private one.
    case "$packages" in *nats-server*)
        if [ -d /run/systemd/system ]; then as_root systemctl disable --now nats-server || true; fi ;;
    esac
elif command -v brew >/dev/null; then
    brew install $packages
else
    echo "there is neither apt-get nor brew: install$packages yourself, and run this again" >&2
    exit 1
fi
