#!/usr/bin/env bash
# Runs a campaign as a Slurm job array. Installed, it is branchfuzz-cluster.
# Slurm runs a copy of this file for each task, so it must not need any other.
set -euo pipefail

usage() {
    cat <<'END'
Runs a campaign as a Slurm job array, with an instance for each task.

Usage: branchfuzz-cluster [OPTIONS] fuzz -i SEEDS -o OUT [FUZZ OPTIONS] -- PROGRAM [ARG...]

Options:
  -h,--help                     Print this help message and exit
  --tasks N                     How many tasks; 2 by default
  --cpus N                      The cores, and so the workers, of each; 1 by default
  --name PREFIX                 Task 3 is the instance PREFIX-3; task by default
  --pt                          Use only nodes with the feature intel_pt, and --tracer pt
  --constraint FEATURES         Use only such nodes, in the syntax of sbatch
  --remote REMOTE:PATH          Share through rclone; without it, all nodes must share OUT
  --interval SECONDS            How often to copy to and from the remote; 60 by default
  --sbatch OPTION               Give sbatch this too, such as --time=7-0; repeatable

It prints the job's id. The same command resumes the campaign.

Example:
  branchfuzz-cluster --tasks 8 --cpus 4 fuzz -i seeds -o out -- readelf -a @@
END
}

fail() {
    printf 'error: %s\n       %s\n' "$1" "$2" >&2
    exit 2
}

quoted() {
    printf '%q' "$1"
}

need() {
    command -v "$1" >/dev/null || fail "$1 is not installed on $HOSTNAME." "Install the package $2."
}

need_number() {
    [[ $2 =~ ^[1-9][0-9]{0,5}$ ]] || fail "$1 takes a number from 1, not $(quoted "$2")." "See --help."
}

# The one that is installed or built with this script, unless BRANCHFUZZ names another.
find_branchfuzz() {
    local here candidate
    here=$(dirname "$(realpath "$0")")
    for candidate in "${BRANCHFUZZ:-}" "$here/../../bin/branchfuzz" "$here/../build/bin/branchfuzz"; do
        if [[ -x $candidate ]]; then
            realpath "$candidate"
            return
        fi
    done
    fail "branchfuzz is not beside this script." "Set BRANCHFUZZ to its path."
}

# Sets `out` to the value of -o, and `fuzz` to the other arguments of the verb.
take_output() {
    out=
    fuzz=()
    while (($# > 0)) && [[ $1 != -- ]]; do
        case $1 in
        -o | --output) out=${2:-} && shift ;;
        --output=*) out=${1#*=} ;;
        -o?*) out=${1#-o} ;;
        -M* | -S* | --main* | --secondary*)
            fail "each task names its own instance, so -M and -S cannot be given." "Use --name."
            ;;
        *) fuzz+=("$1") ;;
        esac
        (($# == 0)) || shift
    done
    fuzz+=("$@")
    [[ -n $out ]] || fail "fuzz needs -o OUT." "Without --remote, all nodes must share that folder."
}

submit() {
    local tasks=2 cpus=1 prefix=task remote='' interval=60 constraint='' pt='' extra=() tracer=()
    while (($# > 0)) && [[ $1 != fuzz ]]; do
        case $1 in
        -h | --help) usage && exit 0 ;;
        --pt) pt=intel_pt tracer=(--tracer pt) && shift && continue ;;
        --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
        esac
        case $1 in
        --tasks) tasks=${2:-} ;;
        --cpus) cpus=${2:-} ;;
        --name) prefix=${2:-} ;;
        --constraint) constraint=${2:-} ;;
        --remote) remote=${2:-} ;;
        --interval) interval=${2:-} ;;
        --sbatch) extra+=("${2:-}") ;;
        *) fail "$(quoted "$1") is not an option." "See --help. Those of fuzz follow the word fuzz." ;;
        esac
        shift 2 || fail "$1 needs a value." "See --help."
    done
    (($# > 0)) || fail "there is no campaign to submit." "End the command with fuzz and its options."
    need_number --tasks "$tasks"
    need_number --cpus "$cpus"
    need_number --interval "$interval"
    [[ $prefix =~ ^[A-Za-z0-9_][A-Za-z0-9_-]{0,24}$ ]] ||
        fail "$(quoted "$prefix") cannot name instances." "Use up to 25 letters, digits, _ and -."
    take_output "${@:2}"
    need sbatch slurm-client

    local branchfuzz job
    branchfuzz=$(find_branchfuzz)
    out=$(realpath -m -- "$out")
    # With a remote, no lock could keep two tasks of one name apart.
    job=branchfuzz-$prefix-$(cksum <<<"${remote:-$out}" | cut -d ' ' -f 1)
    [[ -z $(squeue --noheader --name "$job") ]] ||
        fail "the job $job is working on this campaign." "Cancel it, or add tasks with another --name."
    if [[ -n $pt && $constraint == *'|'* ]]; then constraint="($constraint)"; fi
    if [[ -n $pt ]]; then constraint=$pt${constraint:+"&$constraint"}; fi
    sbatch --parsable --job-name="$job" --array="0-$((tasks - 1))" --nodes=1 \
        --cpus-per-task="$cpus" --requeue --open-mode=append ${constraint:+"--constraint=$constraint"} \
        "${extra[@]}" "$(realpath "$0")" --task "$branchfuzz" "$prefix" "$out" "$remote" "$interval" \
        -j "$cpus" "${tracer[@]}" "${fuzz[@]}"
}

# Nothing is ever deleted at either end. A copy that fails is made good by the next.
copy() {
    rclone copy --quiet --retries 1 --transfers 16 --local-no-check-updated --order-by name "$@"
}

push() {
    # Some remotes keep no dates, and fuzzer_stats often keeps its size.
    copy --exclude '.*' "$root/$name" "$remote/$name" &&
        copy --ignore-times --no-traverse --include /fuzzer_stats "$root/$name" "$remote/$name" ||
        echo "warning: the push failed." >&2
}

pull() {
    copy --filter "- /$name/**" --filter '+ /*/queue/*' --filter '- **' "$remote" "$root" ||
        echo "warning: the pull failed." >&2
}

# Whether the remote has an input of this task that this node lacks.
has_run_elsewhere() {
    local files file
    files=$(rclone mkdir --quiet "$remote" &&
        rclone lsf --quiet --recursive --files-only --include "/$name/*/id:*" "$remote") ||
        fail "cannot read the remote $(quoted "$remote")." "Check it with rclone lsd on $HOSTNAME."
    while read -r file; do
        [[ -z $file || -e $root/$file ]] || return 0
    done <<<"$files"
    return 1
}

# Takes the remote's instance. One that this node has from before may have used the same numbers for
# other inputs, so it is set aside, to be imported.
restore() {
    copy "$remote/$name" "$root/.restore" || fail "cannot fetch $name." "Submit the campaign again."
    if [[ -d $root/$name ]]; then mv "$root/$name" "$(mktemp -d "$root/.earlier-XXXXXX")"; fi
    mv "$root/.restore" "$root/$name"
}

run_task() {
    local branchfuzz=$1 name=$2-$SLURM_ARRAY_TASK_ID root=$3 remote=$4 interval=$5 shelf
    shift 5
    if [[ -n $remote ]]; then
        need rclone rclone
        # Tasks on one node must not pull over each other's instances.
        root=$root/$name
        mkdir -p "$root"
        if has_run_elsewhere; then restore; fi
        for shelf in "$root"/.earlier-*/*/{queue,crashes,hangs}; do
            if [[ -d $shelf ]]; then set -- -F "$shelf" "$@"; fi
        done
    fi

    "$branchfuzz" fuzz -o "$root" -S "$name" "$@" &
    local fuzzer=$! told_to_end='' status=0
    trap 'told_to_end=yes; kill -TERM "$fuzzer" 2>/dev/null || true' TERM INT
    while [[ -n $remote && -z $told_to_end ]] && kill -0 "$fuzzer" 2>/dev/null; do
        push &
        pull
        wait "$!" || true
        timeout "$interval" tail --pid="$fuzzer" --follow /dev/null || true
    done
    # A trap ends a wait early.
    while kill -0 "$fuzzer" 2>/dev/null; do wait "$fuzzer" || true; done
    wait "$fuzzer" || status=$?
    [[ -z $remote ]] || push

    local most_restarts=20
    if ((status > 128 && ${SLURM_RESTART_COUNT:-0} < most_restarts)) && [[ -z $told_to_end ]]; then
        echo "warning: the fuzzer was killed, so its task is requeued." >&2
        scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
    fi
    return "$status"
}

if [[ ${1:-} == --task ]]; then
    run_task "${@:2}"
else
    submit "$@"
fi
