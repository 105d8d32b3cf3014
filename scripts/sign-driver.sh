#!/usr/bin/env bash
# Test-signs a driver in place, for a Windows machine that has TESTSIGNING on.
#   sign-driver.sh [DRIVER [KEY_FOLDER]]
# The certificate and its key are made on first use, and stay in KEY_FOLDER.
set -euo pipefail

build=$(dirname "$0")/../build
driver=${1:-$build/windows/branchfuzz-bts.sys}
keys=${2:-$build/signing}
certificate=$keys/branchfuzz-test.crt
key=$keys/branchfuzz-test.key

if [[ ! -f $driver ]]; then
    echo "error: there is no $driver. Build it with scripts/build.sh --windows." >&2
    exit 2
fi
if [[ ! -f $key || ! -f $certificate ]]; then
    mkdir -p "$keys"
    (umask 077 && openssl req -x509 -newkey rsa:2048 -nodes -days 3650 \
        -subj '/CN=branchfuzz test signing' -addext extendedKeyUsage=codeSigning \
        -keyout "$key" -out "$certificate" 2>/dev/null)
fi

rm -f "$driver.signed"
osslsigncode sign -certs "$certificate" -key "$key" -h sha256 -n 'branchfuzz BTS driver' \
    -in "$driver" -out "$driver.signed" >/dev/null
osslsigncode verify -CAfile "$certificate" -in "$driver.signed" >/dev/null
mv "$driver.signed" "$driver"
echo "signed $driver with $certificate"
