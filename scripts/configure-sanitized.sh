#!/usr/bin/env bash
# configure-sanitized.sh FOLDER [CMAKE OPTION...]: configures a build with ASan and UBSan. It uses
# Clang, which has libFuzzer's coverage, and takes a third less time over such a build than GCC.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh scripts/packages.txt scripts/packages-tests.txt
CC=clang-22 CXX=clang++-22 cmake -S . -B "$1" -G Ninja --log-level=WARNING \
    -DBRANCHFUZZ_SANITIZE=ON -DBRANCHFUZZ_TESTS=ON "${@:2}"
