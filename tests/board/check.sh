#!/bin/sh
# Installs the pinned tools, checks the format, lints and types of the web board and its tests, and runs
# those that need no browser. tests/e2e/board.rs runs the others.
set -eu
cd "$(dirname "$0")/../.."

npm ci --prefix tests/board --ignore-scripts --no-audit --no-fund --prefer-offline
PATH=$PWD/tests/board/node_modules/.bin:$PATH
prettier --print-width 120 --check services/web/page tests/board/*.js tests/board/*.ts tests/github/*.js
eslint --config tests/board/eslint.config.js --max-warnings 0 services/web/page tests/board/*.js
tsc --checkJs --noEmit --project tests/board/page.tsconfig.json
tsc --checkJs --noEmit --project tests/board/tsconfig.json
node --test tests/board/*.test.js
