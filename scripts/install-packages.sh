#!/usr/bin/env bash
# Installs the packages of a list (by default packages.txt) that are missing.
set -euo pipefail

list=${1:-$(dirname "$0")/packages.txt}
if ! command -v dpkg-query >/dev/null; then
    echo "warning: this is not Debian; install the equivalents of $list yourself." >&2
    exit 0
fi

missing=()
while read -r package; do
    status=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null || true)
    grep -qx installed <<<"$status" || missing+=("$package")
done < <(grep -Ev '^(#|$)' "$list")
((${#missing[@]} > 0)) || exit 0

echo "installing: ${missing[*]}" >&2
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
