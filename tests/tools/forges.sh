#!/bin/sh
# Installs what the forge tests need in target/tools: GitHub's description of its API with a validator,
# from npm, and Gitea, from conda-forge. Without micromamba Gitea is passed over, and left-out.sh names its tests.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
into=${SUBCREW_TOOLS:-$root/target/tools}
mkdir -p "$into/bin" "$into/github"

if ! cmp -s "$root/tests/github/package-lock.json" "$into/github/installed"; then
    cp "$root/tests/github/package.json" "$root/tests/github/package-lock.json" "$into/github/"
    (cd "$into/github" && npm ci --ignore-scripts --no-audit --no-fund >&2)
    # The other editions take 400 MB.
    find "$into/github/node_modules/@octokit/openapi/generated" -name '*.json' ! -name api.github.com.json -delete
    cp "$root/tests/github/package-lock.json" "$into/github/installed"
fi

[ -x "$into/bin/gitea" ] && exit 0
command -v micromamba >/dev/null || exit 0
# An install that was cut short leaves a folder that micromamba refuses.
rm -rf "$into/gitea"
micromamba create --quiet --yes --no-deps --prefix "$into/gitea" --override-channels --channel conda-forge gitea=1.25.5
ln -sf ../gitea/bin/gitea "$into/bin/"
