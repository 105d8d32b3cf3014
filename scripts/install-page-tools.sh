#!/usr/bin/env bash
# Installs what lints and tests the HTML report, if it is missing. Building needs none of it.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh tests/coverage/packages.txt
# Debian's npm would conflict with a Node.js from elsewhere, which has its own.
command -v npm >/dev/null || scripts/install-packages.sh <(echo npm)
[[ node_modules/.package-lock.json -nt package-lock.json ]] ||
    npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
