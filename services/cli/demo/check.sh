#!/bin/sh
# The project's check: every test, with every function loaded.
set -eu

expect() {
    [ "$1" = "$2" ] || { echo "expected '$2', got '$1'"; exit 1; }
}

for file in lib/*.sh tests/*.sh; do
    # shellcheck source=/dev/null
    if [ -f "$file" ]; then . "./$file"; fi
done
