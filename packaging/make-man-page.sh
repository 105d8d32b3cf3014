#!/usr/bin/env bash
# make-man-page.sh BRANCHFUZZ OUTPUT: writes the manual page, with the options that --help gives.
set -euo pipefail
here=$(dirname "$0")
branchfuzz=$1

# Turns a help text into roff. With `only` or `without`, it keeps or drops that group of options.
to_roff() {
    sed -e 's/\\/\\e/g' -e 's/-/\\-/g' | awk -v only="${1:-}" -v without="${2:-}" '
        /^[A-Z][a-z]+:$/ { group = substr($0, 1, length($0) - 1); next }
        /^$/ { group = ""; next }
        NR == 1 && only == "" { print }
        (only != "" && group != only) || group == without || group == "" || /-help/ { next }
        group == "Example" { sub(/^ +/, ""); print ".PP\nExample:\n.B " $0; next }
        /^  [^ ]/ {
            text = substr($0, 3)
            end = index(text "  ", "  ")
            print ".TP\n.B " substr(text, 1, end - 1)
            $0 = substr(text, end)
        }
        { sub(/^ +/, ""); if ($0 != "") print "\\&" $0 }'
}

sections() {
    echo ".SH VERBS"
    for verb in $("$branchfuzz" --help | sed -nE 's/^  ([a-z]+) .*/\1/p'); do
        echo ".SS $verb"
        "$branchfuzz" "$verb" --help | to_roff '' Target
    done
    echo ".SH TARGET OPTIONS"
    echo "Every verb that runs a program takes these."
    "$branchfuzz" fuzz --help | to_roff Target
    printf '%s\n' '.SH BRANCHFUZZ\-CLUSTER'
    "$here/../scripts/cluster.sh" --help | to_roff
}

version=$("$branchfuzz" --version)
sections | sed -e "s/@VERSION@/$version/" -e '/@VERBS@/{r /dev/stdin' -e 'd}' "$here/branchfuzz.1.in" >"$2"
