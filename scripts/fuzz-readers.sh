#!/usr/bin/env bash
# Fuzzes our own readers with libFuzzer, under ASan and UBSan.
#   scripts/fuzz-readers.sh SECONDS [NAME...]   that long for each, or for those named
#   scripts/fuzz-readers.sh                     a short, seeded run of each
# The names are those of tests/fuzzers/. An input that fails is left in the build folder.
set -euo pipefail
cd "$(dirname "$0")/.."

if (($# > 0)); then
    folder=build/fuzz limit=("-max_total_time=$1")
    shift
    scripts/configure-sanitized.sh "$folder" -DCMAKE_CXX_FLAGS=-fsanitize=fuzzer-no-link
else
    # The sanitized tests' build saves minutes. It gives no coverage, so only the seeds are mutated.
    folder=build/sanitize-parts limit=(-seed=1 -runs=500 -keep_seed=1)
    scripts/configure-sanitized.sh "$folder"
fi
names=("$@")
targets=("${names[@]/#/fuzz_}")
cmake --build "$folder" --parallel "$(nproc)" --target "${targets[@]:-fuzzers}"

cd "$folder"
((${#names[@]} > 0)) || mapfile -t names < <(find fuzzers -maxdepth 1 -type f -printf '%f\n' | sort)
for name in "${names[@]}"; do
    mkdir -p "corpus/$name"
    if ! "fuzzers/$name" "${limit[@]}" -timeout=20 -close_fd_mask=2 -artifact_prefix="$name-" \
        "corpus/$name" >"$name.log" 2>&1; then
        tail -n 60 "$name.log"
        exit 1
    fi
    echo "$name: $(tail -n 1 "$name.log")"
done
