#!/usr/bin/env bash
# Runs each command of commands.txt natively and under each software tracer, and compares output and
# exit status. An argument keeps only the commands that contain it. Needs a build.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
"$root/scripts/install-packages.sh" "$here/packages.txt"
work=$(mktemp -d)
export PATH=/usr/bin:/bin LC_ALL=C HOME=$work/tmp
trap 'rm -rf "$work"' EXIT
mkdir "$work/files" "$work/tmp"
cd "$work/files"
perl -e 'printf "%d %x %x\n", $_, $_ * 2654435761 % 2**32, $_ * $_ for 1 .. 10000' >words
seq 3000 >numbers
xz -k words
cp "$root/corpus/xml/catalogue.xml" "$root/corpus/jpeg/progressive.jpg" .
echo 'scale = 300; 4 * a(1); quit' | sed 's/; /\n/g' >pi.bc
printf 'all: a b\n\t@echo all\na:\n\t@echo a\nb: a\n\t@echo b; exit 1\n' >rules.mk
cat >macros.m4 <<'EOF'
define(`down', `ifelse($1, 0, `', `$1 down(decr($1))')')down(200)
EOF
cat >script.sh <<'EOF'
count() { case $1 in 0) ;; *) echo "$1"; count $(($1 - 1)) ;; esac; }
count 30 | while read -r n; do [ $((n % 7)) = 0 ] && echo "$n"; done
EOF
cat >main.c <<'EOF'
int puts(const char*);
int main(void) { puts("built and run"); return 3; }
EOF
cat >program.cpp <<'EOF'
#include <utility>
template <int N> constexpr long factorial = N * factorial<N - 1>;
template <> constexpr long factorial<0> = 1;
long answer(long a, long b) { std::swap(a, b); return a * factorial<12> / b; }
EOF

passed=0
failed=0
while read -r line; do
    eval "command=($line)"
    status=0
    # shellcheck disable=SC2154 # The eval sets it.
    "${command[@]}" <words >../native.out 2>../native.err || status=$?
    for tracer in soft soft-pt; do
        "$root/build/bin/branchfuzz" cov -i words --tracer "$tracer" -t 120000 --cwd . \
            --stdout ../traced.out --stderr ../traced.err -- "${command[@]}" >../report 2>&1 || true
        if grep -q " 1  exited with status $status\$" ../report && ! grep -q 'has gaps' ../report &&
            cmp -s ../native.out ../traced.out && cmp -s ../native.err ../traced.err; then
            printf 'same     %-8s %-14s status %3d, %7d bytes\n' "$tracer" "${command[0]}" \
                "$status" "$(wc -c <../native.out)"
            passed=$((passed + 1))
        else
            printf 'DIFFERS  %-8s %s (native status %d)\n' "$tracer" "$line" "$status"
            cat -v ../report ../traced.err
            failed=$((failed + 1))
        fi
    done
done < <(grep -v '^#' "$here/commands.txt" | grep -F -- "${1:-}")

echo "$passed passed, $failed failed"
((failed == 0 && passed > 0))
