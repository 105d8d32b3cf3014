# shellcheck shell=bash
# What the shell tests share.

# No cache can be made there, so cov really runs, and the user's own is left alone.
export XDG_CACHE_HOME=/dev/null

skip() {
    echo "skipped: $1"
    exit 77
}

# check WHAT COMMAND...
check() {
    if "${@:2}"; then
        echo "ok    $1"
    else
        echo "FAIL  $1"
        exit 1
    fi
}

# Tries a command for up to two minutes.
eventually() {
    local end=$((SECONDS + 120))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < end)) || return 1
        sleep 0.3
    done
}
