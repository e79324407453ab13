#!/bin/sh
# Installs the pinned agent programs as target/agents/bin/claude and target/agents/bin/codex.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
into=$here/../../target/agents

wanted=$(cat "$here/package-lock.json" "$here/install.sh" | cksum)
if [ -x "$into/bin/claude" ] && [ -x "$into/bin/codex" ] &&
    [ "$(cat "$into/installed" 2>/dev/null)" = "$wanted" ]; then
    exit 0
fi
if ! command -v npm >/dev/null; then
    echo "npm is missing: install Node.js 18 or later, with npm, and run this again" >&2
    exit 1
fi

mkdir -p "$into/bin"
cd "$into"
rm -f installed
cp "$here/package.json" "$here/package-lock.json" .
npm ci --ignore-scripts --no-audit --no-fund >&2

# The packages' launchers need Node.js or an install script; the programs themselves need neither.
ln -sf "../$(find node_modules/@anthropic-ai -type f -name claude | sort | tail -n 1)" bin/claude
ln -sf "../$(find node_modules/@openai -type f -name codex | sort | tail -n 1)" bin/codex
test -f bin/claude
test -f bin/codex
echo "$wanted" >installed
