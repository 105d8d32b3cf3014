#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests.
#   --sanitize   the engine's tests, under ASan and UBSan
#   --sanitize-parts   only those of its parts and of the driver, which CI has time for
#   --hardware   the conformance tests of `pt` and `bts`, on this machine's own PMU
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-page-tools.sh
case ${1:-} in
"")
    scripts/install-packages.sh scripts/packages-operation.txt
    scripts/build.sh --tests
    ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error
    ;;
--sanitize)
    scripts/build.sh --sanitize
    ctest --test-dir build/sanitize --parallel "$(nproc)" --output-on-failure --no-tests=error \
        --label-regex engine
    ;;
--sanitize-parts)
    programs=(packet_tests unit_tests windows_tests)
    scripts/configure-sanitized.sh build/sanitize-parts
    cmake --build build/sanitize-parts --parallel "$(nproc)" --target "${programs[@]}"
    # A case costs many times as much here, so each property gets a third of its usual cases.
    export RC_PARAMS=${RC_PARAMS:-seed=1 max_success=100}
    printf 'build/sanitize-parts/tests/%s\n' "${programs[@]}" |
        xargs -P "$(nproc)" -I {} env {} --gtest_brief=1
    ;;
--hardware)
    scripts/build.sh --tests
    BRANCHFUZZ_REAL_PMU=1 build/tests/hardware_tests --gtest_filter='Hardware/Conformance.*'
    ;;
*)
    echo "error: $1 is not an option. Use none, --sanitize, --sanitize-parts or --hardware." >&2
    exit 2
    ;;
esac
