#!/usr/bin/env bash
# cpython.sh [MODULE...]: runs CPython's own tests after the snapshot and natively, and lists those
# that end differently. A MODULE is such as `signal`, for test_signal. SECONDS_EACH is how long one
# run may take. The logs, with the reasons for failures, are kept if anything differs.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
branchfuzz=${BRANCHFUZZ:-$root/build/bin/branchfuzz}
seconds=${SECONDS_EACH:-600}
"$root/scripts/install-packages.sh" "$root/tests/real-programs/packages.txt"
driver=(/usr/bin/python3.11 -B "$root/tests/real-programs/cpython_driver.py")
(($# > 0)) || set -- threading signal selectors os subprocess socket
work=$(mktemp -d)
export LC_ALL=C.UTF-8

# Each of these two runs the driver on the file `input`, and leaves `out` and `err`.
run_native() {
    local folder as_user=()
    ((EUID == 0)) || as_user=(--map-current-user --keep-caps)
    # As for a target: a folder in memory, few variables, a network with only loopback, and of
    # root's powers only those over files and identities.
    folder=$(mktemp -d -p /dev/shm)
    unshare "${as_user[@]}" --net --uts sh -c 'ip link set lo up && exec "$@"' sh \
        setpriv --inh-caps=-all --ambient-caps=-all \
        --bounding-set=-all,+chown,+dac_override,+dac_read_search,+fowner,+setgid,+setuid \
        env -i -C "$folder" PATH="$PATH" LC_ALL="$LC_ALL" HOME="$folder" \
        timeout -s KILL "$seconds" "${driver[@]}" "$PWD/input" </dev/null >out 2>err || true
    rm -rf "$folder"
}

run_traced() {
    "$branchfuzz" cov -i input -j 1 -t "${seconds}000" --tracer soft --mode snapshot \
        --stdout out --stderr err -- "${driver[@]}" @@ >>branchfuzz.log 2>&1 || true
}

# results_of SIDE MODULE: prints `ID RESULT` for each test. If one ends the run, by a crash or a
# hang, another run goes on with the next.
results_of() {
    mkdir -p "$work/$2/$1"
    cd "$work/$2/$1"
    : >results
    while :; do
        { echo "$2" && cut -d ' ' -f 1 results; } >input
        : >out
        : >err
        if [[ $1 == native ]]; then run_native; else run_traced; fi
        cat err >>reasons
        # branchfuzz may run an input more than once, and the first run counts.
        awk '$1 == "began" && $2 in result || $0 == "finished" { exit }
             $1 == "began" { result[$2] = "ended-the-run" }
             $1 == "ended" && $2 in result { result[$2] = $3 }
             END { for (id in result) print id, result[id] }' out >new
        cat new >>results
        if [[ ! -s new ]] || grep -qax finished out; then break; fi
    done
    sort results
}

status=0
for module in "$@"; do
    (results_of native "$module") >"$work/native"
    (results_of traced "$module") >"$work/traced"
    join -a 1 -a 2 -e not-run -o 0,1.2,2.2 "$work/native" "$work/traced" |
        awk -v module="$module" '
            $2 != $3 { printf "  %s: %s natively, %s traced\n", $1, $2, $3; ++differing }
            $2 == "ok" { ++passing }
            END {
                printf "%s: %d of %d tests end differently; %d pass natively\n", module, differing, NR, passing
                exit differing > 0 || passing == 0
            }' || status=1
done
if ((status == 0)); then rm -rf "$work"; else echo "The logs are in $work."; fi
exit "$status"
