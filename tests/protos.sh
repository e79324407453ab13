#!/bin/sh
# Lints the protos, and checks that they break no client or log of main.
set -eu
cd "$(dirname "$0")/.."
buf=${SUBCREW_TOOLS:-target/tools}/bin/buf

"$buf" lint proto

# On main itself, and in a clone that lacks it, the commit before is what clients know.
base=$(git merge-base HEAD main 2>/dev/null || git merge-base HEAD origin/main 2>/dev/null || git rev-parse HEAD)
if [ "$base" = "$(git rev-parse HEAD)" ] && git diff --quiet HEAD -- proto; then
    base=$(git rev-parse --quiet --verify HEAD^) || {
        echo "this clone has no earlier commit, so the protos were compared with nothing" >&2
        exit 0
    }
fi
if ! git cat-file -e "$base:proto/subcrew" 2>/dev/null; then
    echo "main has no protos yet, so these were compared with nothing" >&2
    exit 0
fi
old=$(mktemp -d)
trap 'rm -rf "$old"' EXIT
git archive "$base" proto/subcrew | tar -x -C "$old"
"$buf" breaking proto --against "$old/proto"
