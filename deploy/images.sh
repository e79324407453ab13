#!/bin/sh
# Builds the images subcrew:VERSION and subcrew-worker:VERSION.
# Usage: images.sh [PROGRAM [OPTION...]]
#
# PROGRAM is a Linux build that is there already; without one, or with "", it is compiled in the image.
# The options go to the builder, such as `--build-arg BASE=IMAGE` for another Debian 13 base.
#   ENGINE   docker or podman [default: the first that is installed]
set -eu
program=${1:+$(realpath "$1")}
[ $# = 0 ] || shift
cd "$(dirname "$0")/.."

engine=${ENGINE:-$(command -v docker || command -v podman)} ||
    { echo "there is neither docker nor podman: install one, and run this again" >&2 && exit 1; }
if [ -n "$program" ]; then
    install -D "$program" target/image/subcrew
    set -- --build-arg PROGRAM=prebuilt "$@"
fi
# Only Docker finds this file by itself.
case $engine in *podman) set -- --ignorefile deploy/Dockerfile.dockerignore "$@" ;; esac

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
"$engine" build --file deploy/Dockerfile --target services --tag "subcrew:$version" "$@" .
"$engine" build --file deploy/Dockerfile --target worker --tag "subcrew-worker:$version" "$@" .
