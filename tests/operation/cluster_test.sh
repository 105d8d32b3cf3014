#!/usr/bin/env bash
# cluster_test.sh BUILD: runs scripts/cluster.sh on a real Slurm with two nodes. The daemons get a
# network with only loopback, and process ids of their own, so that all end when this script does.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/operation/checks.sh
source "$root/tests/operation/checks.sh"
PATH=$PATH:/usr/sbin

if (($$ != 1)); then
    command -v slurmd munged rclone ip >/dev/null || skip "install scripts/packages-operation.txt"
    isolate=(unshare --net --uts --pid --fork --mount-proc --kill-child)
    "${isolate[@]}" true || skip "slurmd needs root, with the right to make namespaces"
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    "${isolate[@]}" "$(realpath "$0")" "$(realpath "$1")" "$work" && exit
    tail -n 15 "$work"/*.log "$work"/*.out
    exit 1
fi
export BRANCHFUZZ=$1/bin/branchfuzz SLURM_CONF=$2/slurm.conf RCLONE_CONFIG=$2/rclone.conf
work=$2
locks=$1/programs/locks
target=(readelf -a @@)
cd "$work"

start_cluster() {
    hostname localhost
    ip link set lo up
    # With only 127.0.0.1, getaddrinfo takes the machine to have no IPv4.
    ip address add 127.0.0.2/8 dev lo
    chmod 755 "$work"
    mungekey --create --keyfile munge.key
    munged --foreground --force --key-file "$work/munge.key" --socket "$work/munge.socket" \
        --pid-file "$work/munge.pid" --seed-file "$work/munge.seed" 2>munge.log &
    cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket,cred_expire=5
StateSaveLocation=$work/state
SlurmctldPidFile=$work/controller.pid
SlurmdPidFile=$work/%n.pid
SlurmdSpoolDir=$work/spool-%n
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
NodeName=node1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=1
NodeName=node2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 CPUs=1 Features=intel_pt
PartitionName=all Nodes=ALL Default=YES
END
    mkdir state spool-node1 spool-node2
    eventually test -S munge.socket
    slurmctld -D >controller.log 2>&1 &
    slurmd -D -N node1 >node1.log 2>&1 &
    slurmd -D -N node2 >node2.log 2>&1 &
    check "both nodes come up" eventually prints 'idle 2' sinfo --noheader --format '%t %D'
}

prints() {
    [[ $("${@:2}") == "$1" ]]
}

has() {
    compgen -G "$1"
}

# submit OUT OPTION...
submit() {
    "$root/scripts/cluster.sh" "${@:2}" fuzz -i "$root/corpus/elf" -o "$1" -- "${target[@]}"
}

nodes_of() {
    squeue --noheader --states RUNNING --jobs "$1" --format %N | sort | xargs
}

cancel() {
    scancel "$1"
    check "scancel ends both tasks" eventually prints '' squeue --noheader
    check "no fuzzer is left" eventually prints '' pgrep --full 'branchfuzz(-| fuzz)'
}

# check_resumes JOB INSTANCE BEFORE: BEFORE has the checksums of what the instance had.
check_resumes() {
    check "the task resumes" eventually grep -q '^resuming' "slurm-$1_0.out"
    check "with all that it had" env -C "$2" sha1sum --quiet --check "$work/$3"
}

test_shared_folder() {
    local job out='shared out'
    job=$(submit "$out")
    check "the tasks run on different nodes" eventually prints 'node1 node2' nodes_of "$job"
    check "a find of task 0 reaches task 1" eventually has "$out/task-1/queue/*sync:task-0*"
    check "a find of task 1 reaches task 0" eventually has "$out/task-0/queue/*sync:task-1*"
    eventually test -f "$out/task-0/fuzzer_stats"
    (cd "$out/task-0" && sha1sum queue/*) >shared.sums
    kill -KILL "$(awk '$1 == "fuzzer_pid" { print $3 }' "$out/task-0/fuzzer_stats")"
    check_resumes "$job" "$out/task-0" shared.sums
    cancel "$job"
    check "a cancelled task has saved" grep -q 'activity *: stopped' "$out/task-1/fuzzer_stats"
}

# Each task is given one input that the other cannot find.
test_remote() {
    local job target=("$locks")
    mkdir -p store local/task-{0,1}/given/queue
    printf 'the left key' >local/task-0/given/queue/key
    printf 'the right key' >local/task-1/given/queue/key
    printf '[store]\ntype = webdav\nurl = http://127.0.0.1:17003\n' >rclone.conf
    rclone serve webdav --addr 127.0.0.1:17003 store 2>webdav.log &
    eventually rclone lsd store:
    job=$(submit local --remote store:campaign --interval 1)
    check "a find crosses through the remote" eventually grep -rq 'the left key' local/task-1/task-1/queue
    check "and one the other way" eventually grep -rq 'the right key' local/task-0/task-0/queue

    check "a second job on the campaign is refused" grep -q 'is working on this campaign' \
        <(submit local --remote store:campaign 2>&1)

    # As if the task had been moved to a node that had once run it, and not pushed its last input.
    scontrol requeuehold "${job}_0"
    check "a task can be requeued" eventually prints PENDING squeue --noheader --jobs "${job}_0" --format %T
    (cd local/task-0/task-0 && sha1sum queue/*) >remote.sums
    rm -r local/task-0
    mkdir -p local/task-0/task-0/crashes
    printf 'the wrong key' >local/task-0/task-0/crashes/id:000000
    scontrol release "${job}_0"
    check_resumes "$job" local/task-0/task-0 remote.sums
    check "and what that node had" eventually grep -rq 'the wrong key' store/campaign/task-0/crashes
    cancel "$job"
    check "status reads the remote's folder" grep -q '"instances": 2' \
        <("$BRANCHFUZZ" status --format json store/campaign)
}

test_pt_nodes() {
    local job
    job=$(submit pt --pt --tasks 1)
    check "--pt asks for the tracer" eventually grep -q 'tracer pt' "slurm-${job}_0.out"
    check "and gets the node that has the feature" grep -q ' NodeList=node2' <(scontrol show job "$job")
    scancel "$job"
}

start_cluster
test_shared_folder
test_remote
test_pt_nodes
