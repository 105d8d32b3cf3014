#!/usr/bin/env bash
# Builds build/bin/branchfuzz.
#   --tests      also the tests and the benchmark
#   --sanitize   the same with ASan and UBSan, in build/sanitize
set -euo pipefail
cd "$(dirname "$0")/.."

folder=build
sanitize=OFF
targets=(branchfuzz tagfile)
for option in "$@"; do
    case $option in
    --tests) targets=(all) ;;
    --sanitize) folder=build/sanitize sanitize=ON targets=(all) ;;
    *)
        echo "error: $option is not an option. Use --tests or --sanitize." >&2
        exit 2
        ;;
    esac
done

scripts/install-packages.sh
cmake -S . -B "$folder" -G Ninja -DBRANCHFUZZ_SANITIZE="$sanitize" --log-level=WARNING
cmake --build "$folder" --parallel "$(nproc)" --target "${targets[@]}"
