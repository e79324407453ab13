#!/bin/sh
# Builds a Debian package in target/, for this machine's architecture and release or a later one.
# Usage: deb.sh [PROGRAM], where PROGRAM is a build that is there already.
set -eu
program=${1:+$(realpath "$1")}
cd "$(dirname "$0")/.."

if [ -z "$program" ]; then
    cargo build --locked --profile dist -p subcrew
    program=${CARGO_TARGET_DIR:-target}/dist/subcrew
fi
version=$("$program" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
libc=$(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)

umask 022
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
install -D "$program" "$root/usr/bin/subcrew"
completion() {
    mkdir -p "$root/usr/share/${2%/*}"
    "$program" completions "$1" >"$root/usr/share/$2"
}
completion bash bash-completion/completions/subcrew
completion zsh zsh/vendor-completions/_subcrew
completion fish fish/vendor_completions.d/subcrew.fish
install -D -m 644 -t "$root/usr/share/doc/subcrew" README.md LICENSE-APACHE LICENSE-MIT
install -D -m 644 -t "$root/usr/share/doc/subcrew/docs" docs/*

mkdir "$root/DEBIAN"
cat >"$root/DEBIAN/control" <<END
Package: subcrew
Version: $version
Architecture: $architecture
Maintainer: subcrew contributors
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: libc6 (>= $libc), libgcc-s1, git (>= 1:2.38), nats-server (>= 2.9)
Recommends: bubblewrap
Section: devel
Priority: optional
Description: runs a development plan with coding agents
 Each task is implemented by a fresh agent in its own worktree, checked,
 reviewed twice and merged into a new branch.
END
mkdir -p target
dpkg-deb --root-owner-group --build "$root" "target/subcrew_${version}_$architecture.deb"
