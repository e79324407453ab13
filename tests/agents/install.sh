#!/bin/sh
# Installs the pinned agent programs in target/agents/bin.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
into=$here/../../target/agents

wanted=$(cat "$here/package-lock.json" "$here/install.sh" | cksum)
if [ -x "$into/bin/claude" ] && [ -x "$into/bin/codex" ] && [ -x "$into/bin/node" ] &&
    [ "$(cat "$into/installed" 2>/dev/null)" = "$wanted" ]; then
    exit 0
fi
if ! command -v npm >/dev/null || ! node -e 'process.exit(+(parseInt(process.versions.node) < 20))'; then
    echo "install Node.js 20 or later, with npm, and run this again" >&2
    exit 1
fi

mkdir -p "$into/bin"
cd "$into"
rm -f installed
cp "$here/package.json" "$here/package-lock.json" .
npm ci --ignore-scripts --no-audit --no-fund >&2

# The packages' launchers need Node.js or an install script; the programs themselves need neither.
ln -sfn "../$(find node_modules/@anthropic-ai -type f -name claude | sort | tail -n 1)" bin/claude
ln -sfn "../$(find node_modules/@openai -type f -name codex | sort | tail -n 1)" bin/codex
ln -sfn "../$(find node_modules/opencode-*-* -type f -name opencode | grep -v musl | sort | head -n 1)" bin/opencode
# Gemini CLI is a script, and the tests' PATH may lack the user's Node.js.
ln -sfn ../node_modules/@google/gemini-cli/bundle/gemini.js bin/gemini
ln -sfn "$(node -p process.execPath)" bin/node
for program in claude codex opencode gemini; do
    test -f "bin/$program"
done
echo "$wanted" >installed
