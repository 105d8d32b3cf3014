#!/usr/bin/env bash
# Fuzzes ordinary file parsers for a moment each, and checks that they stay in snapshot mode, with
# coverage that grows and is stable. It also says which of them map their input.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
branchfuzz=${BRANCHFUZZ:-$root/build/bin/branchfuzz}
"$root/scripts/install-packages.sh" "$root/tests/real-programs/packages.txt"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cp "$root"/corpus/{elf/library.elf,xml/catalogue.xml,jpeg/baseline.jpg,sql/table.sql,png/colour.png} .
echo '{"a": [1, 2.5, "three", null], "b": {"c": true}}' >a.json
echo 'local t = {1, "two"}; for k, v in ipairs(t) do print(k, v) end' >a.lua
tar -cf a.tar a.json
gzip --keep a.json
bzip2 --keep a.json

status=0
while read -r -a words <&3; do
    seed=${words[0]} command=("${words[@]:1}")
    rm -rf out
    "$branchfuzz" fuzz -i "$seed" -o out -j 1 -V 3 -- "${command[@]}" 2>log || cat log
    strace -y -e trace=mmap -o calls "${command[@]/@@/$seed}" <"$seed" >/dev/null 2>&1 || true
    maps=
    if grep -q "$seed" calls; then maps=', maps its input'; fi
    awk -v name="${command[*]}" -v maps="$maps" '
        { stat[$1] = $1 == "target_mode" ? $4 : $3 }
        END {
            good = stat["target_mode"] == "snapshot" && stat["corpus_found"] > 0 && stat["stability"] + 0 >= 99
            printf "%-4s %-32s %s, %d runs/s, %s stable, %d crashes%s\n", good ? "ok" : "FAIL", name,
                   stat["target_mode"], stat["execs_per_sec"], stat["stability"], stat["saved_crashes"], maps
            exit !good
        }' out/default/fuzzer_stats || status=1
done 3<<'END'
library.elf readelf -a @@
library.elf objdump -x @@
library.elf strings -d @@
library.elf eu-readelf -a @@
library.elf eu-nm -D @@
library.elf eu-elflint @@
catalogue.xml xmllint --nonet --noout @@
catalogue.xml xmlwf @@
baseline.jpg djpeg @@
baseline.jpg jpegtran @@
colour.png pngcheck -v @@
colour.png file -b @@
table.sql sqlite3 -safe :memory:
a.json jq . @@
a.lua luac5.4 -p @@
a.tar tar -tvf @@
a.json.gz gzip -t
a.json.bz2 bzip2 -t
END
exit "$status"
