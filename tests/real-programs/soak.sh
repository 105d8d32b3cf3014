#!/usr/bin/env bash
# soak.sh SECONDS TRACER [NAME...]: fuzzes real programs side by side, one worker each, and checks that
# the corpus grows, coverage is stable, no crash fails to confirm, and nothing piles up.
# BRANCHFUZZ names the program, if it is not this build's.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
branchfuzz=${BRANCHFUZZ:-$root/build/bin/branchfuzz}
seconds=${1:?give the seconds and the tracer, such as: 60 soft}
tracer=${2:?give the tracer too}
shift 2

declare -A commands=(
    [readelf]='elf readelf -a @@'
    [objdump]='elf objdump -x -d @@'
    [xmllint]='xml xmllint --nonet --noout @@'
    [djpeg]='jpeg djpeg @@'
    [sqlite3]='sql sqlite3 -safe :memory:'
)
(($# > 0)) || set -- "${!commands[@]}"
out=$(mktemp -d)

family() {
    local child
    echo "$1"
    for child in $(pgrep --parent "$1"); do family "$child"; done
}

# Prints the processes that outlast a run, their descriptors, and the files in their scratch folders.
census() {
    local pids pid processes=0 descriptors=0 files=0
    pids=$(family "$1")
    sleep 2
    for pid in $pids; do
        [[ -d /proc/$pid ]] || continue
        processes=$((processes + 1))
        descriptors=$((descriptors + $(find "/proc/$pid/fd" -mindepth 1 | wc -l)))
        [[ $(readlink "/proc/$pid/cwd") == /dev/shm* ]] || continue
        files=$((files + $(find "/proc/$pid/cwd/" -mindepth 1 | wc -l)))
    done 2>/dev/null
    echo "$processes $descriptors $files"
}

soak() {
    local name=$1 seeds command engine early late
    read -r seeds command <<<"${commands[$name]}"
    read -r -a command <<<"$command"
    "$branchfuzz" fuzz -i "$root/corpus/$seeds" -o "$out/$name" -j 1 -V "$seconds" \
        --tracer "$tracer" -- "${command[@]}" 2>"$out/$name.log" &
    engine=$!
    sleep $((seconds / 4))
    early=$(census "$engine")
    sleep $((seconds * 9 / 10 - 4 - SECONDS))
    late=$(census "$engine")
    wait "$engine"

    # A worker starts two more copies of the target when it first confirms a crash or a hang: each has
    # three processes and up to 20 descriptors, and an input file that two of them can see.
    awk -v name="$name" -v early="$early" -v late="$late" '
        { stat[$1] = $3 }
        END {
            split(early, a); split(late, b)
            good = stat["corpus_found"] > 0 && stat["stability"] + 0 >= 99 &&
                   stat["saved_unconfirmed"] == 0 && stat["lost_traces"] == 0 &&
                   b[1] <= a[1] + 6 && b[2] <= a[2] + 40 && b[3] <= a[3] + 4
            printf "%-4s %-8s %7d runs, corpus %d, edges %d, %s stable, crashes %d, unconfirmed %d, " \
                   "hangs %d; processes, descriptors, files: %s then %s\n", good ? "ok" : "FAIL", name,
                   stat["execs_done"], stat["corpus_count"], stat["edges_found"], stat["stability"],
                   stat["saved_crashes"], stat["saved_unconfirmed"], stat["saved_hangs"], early, late
            exit !good
        }' "$out/$name/default/fuzzer_stats"
}

jobs=()
for name in "$@"; do
    soak "$name" &
    jobs+=($!)
done
status=0
for job in "${jobs[@]}"; do wait "$job" || status=1; done
echo "The campaigns are in $out."
exit "$status"
