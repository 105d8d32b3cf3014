#!/usr/bin/env bash
# Checks that each folder includes only the folders that its CMakeLists.txt USES, directly or not.
# Needs a configured build folder: the argument, or build/.
set -euo pipefail
cd "$(dirname "$0")/.."

status=0
while read -r folder reachable; do
    allowed="#include \"((tracer|tracer/runtime|engine)/)?(${reachable// /|})/"
    if grep -rnE '^\s*#\s*include\s*("|<(tracer|engine|tests)/)' "$folder" | grep -vE "$allowed"; then
        echo "error: $folder may include only from: $reachable" >&2
        status=1
    fi
done <"${1:-build}/layers.txt"
exit "$status"
