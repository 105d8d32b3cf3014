#!/usr/bin/env bash
# Runs clang-format, shellcheck, the check of include directions and clang-tidy on all code.
# Needs a configured build/.
set -euo pipefail
cd "$(dirname "$0")/.."

files() {
    git ls-files -z --cached --others --exclude-standard "$@"
}

files '*.c' '*.cpp' '*.h' | xargs -0 clang-format-19 --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck
scripts/check-includes.sh
files '*.c' '*.cpp' | xargs -0 -n 1 -P "$(nproc)" clang-tidy-19 -p build --quiet \
    2> >(grep -v ' generated\.$' >&2)
echo "lint: clean"
