#!/usr/bin/env bash
# Installs what is missing, builds, finds a planted bug in a stripped parser, fuzzes readelf,
# reports its coverage, and replays the crash.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/build.sh
out=$(mktemp -d build/demo.XXXXXX)

run() {
    printf '\n$ %s\n' "$*"
    "$@"
}

status=0
run build/bin/branchfuzz fuzz -i corpus/tagfile -o "$out/tagfile" -V 120 --stop-on-crash \
    -- build/harnesses/tagfile @@ || status=$?
if ((status != 1)); then
    echo "error: the demo found no bug in tagfile." >&2
    exit 2
fi
run build/bin/branchfuzz fuzz -i corpus/elf -o "$out/readelf" -V 5 -- readelf -a @@
run build/bin/branchfuzz cov -i "$out/readelf" --top 3
run build/bin/branchfuzz cov -i "$out/readelf" --format html -o "$out/coverage.html"
printf '\nThe campaigns are in %s. Open coverage.html there in a browser.\n' "$out"

crashes=("$out"/tagfile/default/crashes/id:*)
status=0
run build/bin/branchfuzz replay -i "${crashes[0]}" || status=$?
if ((status != 1)); then
    echo "error: the crash that the demo found did not replay." >&2
    exit 2
fi
