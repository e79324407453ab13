#!/usr/bin/env bash
# Cargo's wrapper for the workspace's crates: clippy compiles them, with warnings denied. So one
# build serves the lints and the tests, where `cargo clippy` would go through every crate again.
# It needs bash: dash drops Cargo's variables that have a hyphen in their name.
exec clippy-driver "$@" -D warnings
