#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests.
#   --sanitize   the engine's tests, under ASan and UBSan
#   --hardware   the conformance tests of `pt` and `bts`, on this machine's own PMU
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-page-tools.sh
case ${1:-} in
"")
    scripts/build.sh --tests
    ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error
    ;;
--sanitize)
    scripts/build.sh --sanitize
    ctest --test-dir build/sanitize --parallel "$(nproc)" --output-on-failure --no-tests=error \
        --label-regex engine
    ;;
--hardware)
    scripts/build.sh --tests
    BRANCHFUZZ_REAL_PMU=1 build/tests/hardware_tests --gtest_filter='Hardware/Conformance.*'
    ;;
*)
    echo "error: $1 is not an option. Use none, --sanitize or --hardware." >&2
    exit 2
    ;;
esac
