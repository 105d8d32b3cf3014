#!/usr/bin/env bash
# completion_test.sh BUILD: the installed completions, in bash, zsh and fish.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/operation/checks.sh
source "$here/checks.sh"
for shell in zsh fish; do command -v $shell >/dev/null || skip "install scripts/packages-tests.txt"; done
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$build" --prefix "$work/usr" >/dev/null
share=$work/usr/share
export PATH=$work/usr/bin:$PATH HOME=$work XDG_DATA_DIRS=$share
unset XDG_CONFIG_HOME XDG_DATA_HOME
touch seed-file
ln -s /bin/true usr/bin/some-target

# Each prints what the last word of a line becomes.
in_bash() {
    # shellcheck disable=SC2016 # The inner shell expands these.
    bash -c 'source "$0"; read -ra COMP_WORDS <<<"$1"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _branchfuzz branchfuzz; echo "${COMPREPLY[*]}"' "$share/bash-completion/completions/branchfuzz" "$1"
}

in_zsh() {
    zsh -f "$here/press_tab.zsh" "$share/zsh/vendor-completions" "$1" | awk '{ print $NF }'
}

in_fish() {
    # shellcheck disable=SC2016 # fish expands it.
    fish -c 'complete --do-complete=$argv[1]' "$1" | cut -f 1 | grep -e "^${1##* }"
}

# gives WORD ARGUMENTS
gives() {
    local got
    got=$("in_$shell" "branchfuzz $2")
    [[ $got == "$1" ]] || { echo "got: $got" && return 1; }
}

for shell in bash zsh fish; do
    check "$shell: a verb" gives triage tr
    check "$shell: an option before any verb" gives --version --v
    check "$shell: an option of the verb" gives --stop-on-crash 'fuzz -j 2 --stop'
    check "$shell: an option of the target" gives --guard-heap 'replay --gu'
    check "$shell: the last format of a list" gives html 'status --format h'
    check "$shell: the format of another verb" gives sarif 'triage --format s'
    check "$shell: a tracer" gives soft-pt 'cov --tracer soft-'
    check "$shell: a value before a remark" gives real 'fuzz --threads r'
    check "$shell: a value after a remark" gives new 'triage --fail-on n'
    check "$shell: the target's command" gives some-target 'fuzz -i seeds -- some-t'
done

# bash leaves files to readline.
for shell in zsh fish; do
    check "$shell: a value after =" gives --mode=snapshot 'fuzz --mode=sn'
    check "$shell: a file for an option" gives seed-file 'fuzz -i see'
    check "$shell: a file as an operand" gives seed-file 'status see'
    check "$shell: a file for the target" gives seed-file 'fuzz -- some-target see'
    check "$shell: an option of the target's command" gives --recursive 'fuzz -- ls --recur'
done
