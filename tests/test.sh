#!/bin/sh
# Lints, builds and runs the Rust tests, without those whose programs are missing. The arguments go to
# `cargo nextest run`. With `--profile all`, the cluster and browser tests run too.
set -eu
cd "$(dirname "$0")/.."

cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
tests/tools/nextest.sh
PATH=$PATH:${SUBCREW_TOOLS:-$PWD/target/tools}/bin
with_clippy='build.rustc-workspace-wrapper="tests/tools/clippy.sh"'
# The end-to-end tests run the program, which nextest alone would not build.
cargo build --config "$with_clippy" --locked --workspace --all-targets
set -- "$@" --
for tests in $(tests/tools/left-out.sh); do set -- "$@" --skip "$tests"; done
trap 'tests/tools/left-out.sh --why' EXIT
# Most tests spend much of their time waiting for other processes.
export NEXTEST_TEST_THREADS="${NEXTEST_TEST_THREADS:-$(($(getconf _NPROCESSORS_ONLN) * 3))}"
cargo nextest run --config "$with_clippy" --locked --workspace --tests "$@"
