#!/usr/bin/env bash
# Runs clang-format, shellcheck, the syntax checks of zsh and fish, Biome, HTML Tidy, the check of
# include directions and clang-tidy on all code. Given .c or .cpp files, it runs only clang-tidy, on
# those and the headers that they use.
set -euo pipefail
cd "$(dirname "$0")/.."

files() {
    git ls-files -z --cached --others --exclude-standard "$@"
}

windows='^(driver/wdm/|tracer/windows/|tests/windows/(in-wine/|model/model_backend))'
# Clang's analyser follows paths in an included source only if the includer's path has this word.
unified=build/lint-UnifiedSource

# clang-tidy can use only the precompiled headers of its own Clang, so it has build folders of its
# own, in which nothing else is built.
configure_linux() {
    CC=clang-22 CXX=clang++-22 cmake -S . -B "$1" -G Ninja --log-level=WARNING \
        -DBRANCHFUZZ_TESTS=ON "${@:2}" >/dev/null
}

# clang_tidy_in FOLDER: the files come on standard input.
clang_tidy_in() {
    cmake --build "$1" --target precompiled_headers >/dev/null </dev/null
    xargs -0 -r -n 1 -P "$(nproc)" clang-tidy-22 -p "$1" --quiet \
        2> >(grep -v '^\[.*Processing file' >&2)
}

linux_files() {
    files "$@" | sed -zE "\\#$windows#d"
}

tidy_linux_files() {
    configure_linux build/lint -DBRANCHFUZZ_UNITY=OFF
    linux_files "$@" | clang_tidy_in build/lint
}

# Each file costs seconds for the headers alone, so a target that is compiled as one is checked so.
tidy_all_of_linux() {
    local units
    configure_linux "$unified"
    cp tests/.clang-tidy "$unified/tests/"
    mapfile -t units < <(grep -oP '"file": "\K.*/Unity/[^"]*' "$unified/compile_commands.json")
    {
        printf '%s\0' "${units[@]}"
        linux_files '*.c' '*.cpp' |
            grep -zvxFf <(grep -ohP '#include "\K[^"]*' "${units[@]}" | xargs -d '\n' realpath --relative-to=.)
    } | clang_tidy_in "$unified"
}

tidy_windows_files() {
    [[ -n $(files "$@" | sed -zEn "\\#$windows#p" | tr -d '\0') ]] || return 0
    scripts/install-packages.sh scripts/packages-windows.txt
    cmake -S . -B build/lint-windows -G Ninja --toolchain cmake/MingwClang.cmake \
        -DBRANCHFUZZ_TESTS=ON --log-level=WARNING >/dev/null
    files "$@" | sed -zEn "\\#$windows#p" | clang_tidy_in build/lint-windows
}

scripts/install-packages.sh scripts/packages{,-pdb,-tests,-lint}.txt
if (($# > 0)); then
    tidy_linux_files "$@"
    tidy_windows_files "$@"
else
    files '*.c' '*.cpp' '*.h' | xargs -0 clang-format-19 --dry-run --Werror
    files '*.sh' '*.bash' .ci/run | xargs -0 shellcheck --external-sources
    files '*.zsh' | xargs -0 -n 1 zsh --no-rcs --no-exec
    files '*.fish' | xargs -0 -n 1 fish --no-config --no-execute
    scripts/install-page-tools.sh
    node_modules/.bin/biome ci --error-on-warnings
    files '*.html' | xargs -0 tidy -quiet -errors
    tidy_all_of_linux
    tidy_windows_files '*.c' '*.cpp'
    scripts/check-includes.sh "$unified"
fi
echo "lint: clean"
