# Shared by the soak tests.
# shellcheck disable=SC2034 # the variables are for the tests
# shellcheck source=../bench/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/../bench/common.bash"

declare -A PID SUPERVISOR

# build SOURCE...: compiles each, named from tests/ and without .c, into $SCRATCH.
build() {
    local source
    for source in "$@"; do
        # shellcheck disable=SC2086 # CC may hold arguments
        ${CC:-cc} -D_GNU_SOURCE -O2 -pthread -o "$SCRATCH/${source##*/}" "$BENCH_DIR/../$source.c" -ldl
    done
}

# wait_seconds SECONDS: unlike a sleep in the foreground, it lets a trap run at once.
wait_seconds() {
    sleep "$1" &
    wait $!
}

# start NAME COMMAND...: runs it under supervise.c, with its output in NAME.out. Sets PID[NAME].
start() {
    rm -f "$1".{pid,status,out}
    "$SCRATCH/supervise" "$@" </dev/null >"$1.out" 2>&1 &
    SUPERVISOR[$1]=$!
    within 60 test -s "$1.pid"
    PID[$1]=$(<"$1.pid")
}

has_ended() { [ -s "$1.status" ]; }

# all_ended NAME: whether all that it started has ended too.
all_ended() { ! is_child "${SUPERVISOR[$1]}" "$BASHPID"; }

# is_child PID PARENT: thread churn makes pids come round in seconds, so a pid alone proves nothing.
is_child() {
    local stat parent
    read -r stat 2>/dev/null <"/proc/$1/stat" || return 1
    read -r _ parent _ <<<"${stat##*) }"
    ((parent == $2))
}

# send SIGNAL NAME: does nothing if it has ended.
send() { ! is_child "${PID[$2]}" "${SUPERVISOR[$2]}" || kill "-$1" "${PID[$2]}" 2>/dev/null || :; }

# Ends all that this shell runs in the background.
end_jobs() {
    local pid
    for pid in $(jobs -pr); do
        kill "$pid" 2>/dev/null || :
    done
    wait
}

# in_background COMMAND...: runs it in a subshell that ends its own jobs, however it ends.
in_background() {
    (
        trap 'trap "" TERM HUP; end_jobs' EXIT
        trap 'exit 1' TERM HUP
        "$@"
    ) &
}

clean_up() {
    trap '' INT TERM HUP
    end_jobs
}

# state_of PID: prints dead, traced, running, stopped or partly-stopped.
state_of() {
    { grep -hsE '^(State|TracerPid):' "/proc/$1"/task/*/status || :; } | awk '
        $1 == "TracerPid:" { traced += $2 > 0; next }
        $2 ~ /[Tt]/ { stopped++ }
        $2 ~ /[RSD]/ { running++ }
        END {
            print !(running + stopped) ? "dead" : traced ? "traced" : \
                !stopped ? "running" : running ? "partly-stopped" : "stopped"
        }'
}

# describe_threads PID
describe_threads() {
    { grep -hsE '^(State|TracerPid|SigPnd|ShdPnd):' "/proc/$1"/task/*/status || :; } | sort | uniq -c | xargs
}

# Starts a cluster, and a client that writes to it until the script ends. Sets $OSD.
start_ceph() {
    start_ceph_cluster 27789 4G
    # shellcheck disable=SC2016 # the inner shell expands them
    start ceph-load sh -c 'while "$0" load "$1" 20; do :; done' "$CEPH_CLUSTER" "$SCRATCH"
}

ceph_answers() {
    quietly timeout 60 rados -c "$SCRATCH/ceph.conf" -p bench put alive "$SCRATCH/ceph.conf"
}

mariadb_answers() { quietly timeout 60 mariadb "${MARIADB_CLIENT[@]}" --execute 'SELECT 1'; }

build soak/supervise
