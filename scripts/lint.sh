#!/usr/bin/env bash
# Runs clang-format, shellcheck, Biome, HTML Tidy, the check of include directions and clang-tidy on
# all code. Given .c or .cpp files, it runs only clang-tidy, on those and the headers that they use.
set -euo pipefail
cd "$(dirname "$0")/.."

files() {
    git ls-files -z --cached --others --exclude-standard "$@"
}

# clang-tidy can use only the precompiled headers of its own Clang, so it has build folders of its
# own, in which nothing else is built. The files come on standard input.
clang_tidy_in() {
    cmake --build "$1" --target precompiled_headers >/dev/null </dev/null
    xargs -0 -r -n 4 -P "$(nproc)" clang-tidy-22 -p "$1" --quiet \
        2> >(grep -v '^\[.*Processing file' >&2)
}

clang_tidy() {
    local windows='^(driver/wdm/|tracer/windows/|tests/windows/(in-wine/|model/model_backend))'
    CC=clang-22 CXX=clang++-22 cmake -S . -B build/lint -G Ninja --log-level=WARNING >/dev/null
    files "$@" | sed -zE "\\#$windows#d" | clang_tidy_in build/lint

    [[ -n $(files "$@" | sed -zEn "\\#$windows#p" | tr -d '\0') ]] || return 0
    scripts/install-packages.sh scripts/packages-windows.txt
    cmake -S . -B build/lint-windows -G Ninja --toolchain cmake/MingwClang.cmake \
        --log-level=WARNING >/dev/null
    files "$@" | sed -zEn "\\#$windows#p" | clang_tidy_in build/lint-windows
}

if (($# > 0)); then
    clang_tidy "$@"
else
    files '*.c' '*.cpp' '*.h' | xargs -0 clang-format-19 --dry-run --Werror
    files '*.sh' '*.bash' .ci/run | xargs -0 shellcheck --external-sources
    scripts/install-page-tools.sh
    node_modules/.bin/biome ci --error-on-warnings
    files '*.html' | xargs -0 tidy -quiet -errors
    clang_tidy '*.c' '*.cpp'
    scripts/check-includes.sh build/lint
fi
echo "lint: clean"
