#!/usr/bin/env bash
# install_test.sh BUILD: uses what `cmake --install` and the .deb deliver, from a prefix that has
# been moved, as a user who is not root.
set -euo pipefail
# shellcheck source=tests/operation/checks.sh
source "$(dirname "$0")/checks.sh"
command -v man >/dev/null || skip "install scripts/packages-operation.txt"
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 1777 "$work"
cd "$work"

as_user=(env)
((EUID != 0)) || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
cp "$build/harnesses/tagfile" "$build/programs/libstateful_harness.so" .
printf overrun >overrun

# says STATUS PATTERN COMMAND...
says() {
    local status=0
    "${as_user[@]}" "${@:3}" >output 2>&1 || status=$?
    if ((status == $1)) && grep -q -- "$2" output; then return; fi
    cat output
    return 1
}

check_prefix() {
    prefix=$1
    local branchfuzz=$prefix/bin/branchfuzz seeds=$prefix/share/branchfuzz/corpus verb file
    rm -rf out
    for file in "$build"/libexec/branchfuzz/*; do
        check "it has ${file##*/}" test -x "$prefix/libexec/branchfuzz/${file##*/}"
    done
    check "it has a version" says 0 '^branchfuzz [0-9]' "$branchfuzz" --version
    check "it finds a crash" says 1 '^crash: ' \
        "$branchfuzz" fuzz -i "$seeds/tagfile" -o out -j 1 -V 100 --stop-on-crash -- ./tagfile @@
    check "it replays that" says 1 'Last branches' "$branchfuzz" replay -i out/default/crashes/id:000000*
    check "it reports coverage" says 0 tagfile "$branchfuzz" cov -i out
    check "it reports the status" says 0 'Crash groups' "$branchfuzz" status out
    check "it guards a harness's heap" says 1 'after a block were overwritten' \
        "$branchfuzz" replay -i overrun --guard-heap --harness ./libstateful_harness.so
    check "the cluster script runs" says 2 'needs -o' "$prefix/bin/branchfuzz-cluster" fuzz -i seeds
    for verb in $("$branchfuzz" --help | sed -nE 's/^  ([a-z]+) .*/\1/p'); do
        check "$verb has an example" says 0 "^  branchfuzz $verb" "$branchfuzz" "$verb" --help
    done
    check "the manual page has the options" says 0 --stop-on-crash man -M "$prefix/share/man" branchfuzz
    check "and no warning" test -z "$(man --warnings -M "$prefix/share/man" branchfuzz 2>&1 >/dev/null)"
    for file in bash-completion/completions/branchfuzz zsh/vendor-completions/_branchfuzz \
        fish/vendor_completions.d/branchfuzz.fish; do
        check "it has $file" says 0 branchfuzz cat "$prefix/share/$file"
    done
}

cmake --install "$build" --prefix "$work/first" >/dev/null
mv first 'moved prefix'
check_prefix "$work/moved prefix"

cpack --config "$build/CPackConfig.cmake" -B "$work" >/dev/null
dpkg-deb --extract branchfuzz_*.deb unpacked
for library in libc6 libdw1 libipt2 libtbb12 libzydis; do
    check "the package depends on $library" grep -q "$library" <(dpkg-deb --field branchfuzz_*.deb Depends)
done
check_prefix "$work/unpacked/usr"
