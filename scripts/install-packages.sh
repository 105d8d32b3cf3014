#!/usr/bin/env bash
# Installs the packages of some lists (by default packages.txt) that are missing. It runs apt-get,
# with sudo unless you are root.
set -euo pipefail

(($# > 0)) || set -- "$(dirname "$0")/packages.txt"
if ! command -v dpkg-query >/dev/null; then
    echo "warning: this is not Debian; install the equivalents of $* yourself." >&2
    exit 0
fi

missing=()
while read -r package; do
    status=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null || true)
    grep -qx installed <<<"$status" || missing+=("$package")
done < <(grep -hEv '^(#|$)' "$@")
((${#missing[@]} > 0)) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
echo "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
