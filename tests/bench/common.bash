# Shared by the benchmarks. Each prints its figures beside their goals, and fails if one is missed.
#
#   PARTS='a b'   runs only those parts of a script; each script lists its own
#   QUICK=1       takes fewer samples and runs: a first look, not a figure to quote
#   GDBPMP=PATH   gdbpmp.py, or its folder
# shellcheck disable=SC2034 # the variables are for the benchmarks
set -euo pipefail
export LC_ALL=C PATH=$PATH:/usr/sbin
unset DEBUGINFOD_URLS

BENCH_DIR=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
WALLPROF=$(realpath "${WALLPROF:-$BENCH_DIR/../../build/wallprof}")
CEPH_CLUSTER=$BENCH_DIR/../ceph-cluster
GDBPMP=${GDBPMP:+$(realpath "$GDBPMP")}
[ ! -d "$GDBPMP" ] || GDBPMP=$GDBPMP/gdbpmp.py
SCRATCH=$(mktemp -d)
TARGET=
missed=0
# shellcheck source=servers.bash
source "$BENCH_DIR/servers.bash"
cd "$SCRATCH"

# A script that starts more than a target defines this again.
clean_up() { :; }

finish() {
    local status=$?
    stop_target
    clean_up
    stop_servers
    rm -rf "$SCRATCH"
    exit $((status ? status : missed > 0))
}
trap finish EXIT
trap 'exit 1' INT TERM HUP

# run_parts NAME...: calls part_NAME for each that was asked for.
run_parts() {
    local part
    for part in "$@"; do
        [[ -n ${PARTS:-} && " $PARTS " != *" $part "* ]] || "part_$part"
    done
}

# sized FULL SHORT
sized() { if [ -n "${QUICK:-}" ]; then echo "$2"; else echo "$1"; fi; }

calc() { awk "BEGIN { printf \"%.6f\n\", $1 }"; }

median() {
    printf '%s\n' "$@" | sort -g |
        awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

# within SECONDS COMMAND...
within() {
    local deadline=$((SECONDS + $1))
    until "${@:2}"; do
        ((SECONDS <= deadline)) || return 1
        sleep 0.02
    done
}

skipped() { echo "  skipped: $*"; }

have_gdbpmp() { [ -f "$GDBPMP" ] || ! skipped "gdbpmp; set GDBPMP to compare with it"; }
have_command() { command -v "$1" >/dev/null || ! skipped "$1 is not installed"; }

# figure WHAT VALUE UNIT [GOAL CONDITION]: CONDITION is in awk, about x.
figure() {
    local verdict=met
    printf '  %-58s %10.2f %s' "$1" "$2" "$3"
    if (($# > 3)); then
        awk -v x="$2" "BEGIN { exit !($5) }" || verdict=MISSED missed=$((missed + 1))
        printf '%*s goal %s: %s' $((8 - ${#3})) '' "$4" "$verdict"
    fi
    echo
}

# compile SOURCE: builds it once, into $SCRATCH. It is named from tests/, and without .c.
compile() {
    # shellcheck disable=SC2086 # CC may hold arguments
    [ -x "${1##*/}" ] || ${CC:-cc} -D_GNU_SOURCE -O2 -g -fno-optimize-sibling-calls -pthread \
        -o "${1##*/}" "$BENCH_DIR/../$1.c"
}

# start_program SOURCE ARGUMENT...: waits for its first line, and sets $READY to that. $! is its pid.
start_program() {
    compile "$1"
    mkfifo ready
    "./${1##*/}" "${@:2}" >ready &
    read -r READY <ready
    rm ready
}

# start_target SOURCE ARGUMENT...: sets $TARGET.
start_target() {
    stop_target
    start_program "$@"
    TARGET=$!
    sleep 0.2
}

start_workload() { start_target bench/workload "$@"; }

stop_target() {
    [ -n "$TARGET" ] || return 0
    kill -KILL "$TARGET" 2>/dev/null || :
    wait "$TARGET" 2>/dev/null || :
    TARGET=
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
    "$@" </dev/null >log 2>&1 || {
        cat log >&2
        return 1
    }
}

# build_commit COMMIT: sets $peer to a wallprof of that commit, or ends the script if git lacks it.
build_commit() {
    mkdir before
    git -C "$BENCH_DIR/../.." archive -o "$SCRATCH/before.tar" "$1" 2>/dev/null ||
        ! skipped "there is no git history; set WALLPROF_BEFORE" || exit 0
    tar -xf before.tar -C before
    quietly sh -c 'cd before && autoreconf -i && ./configure && make -j2 wallprof'
    peer=$SCRATCH/before/wallprof
}

# metered COMMAND...: prints the nanoseconds that passed, and that the spinner lost, while it ran.
metered() {
    local before after
    read -ra before < <(od -An -td8 meter)
    quietly "$@" || return
    read -ra after < <(od -An -td8 meter)
    echo $((after[0] - before[0])) $((after[1] - before[1]))
}

# loss_per_sample SAMPLES COMMAND...: the microseconds that the spinner of `workload crowd N meter`
# loses for each sample, beyond what it loses in as long a time when nothing profiles it.
loss_per_sample() {
    local samples=$1 idle busy
    shift
    read -ra idle <<<"$(metered sleep 1)"
    busy=$(metered "$@") || return
    calc "(${busy#* } - ${busy% *} * ${idle[1]} / ${idle[0]}) / $samples / 1000"
}

# gdbpmp_loss SAMPLES
gdbpmp_loss() { loss_per_sample "$1" python3 "$GDBPMP" -p "$TARGET" -n "$1" -o peer.data; }

# share FILE PATTERN [VIEW-OPTION...]: the percentage of the samples whose folded stack matches.
share() {
    "$WALLPROF" -i "$1" --format folded "${@:3}" |
        PATTERN=$2 awk '{ all += $NF } $0 ~ ENVIRON["PATTERN"] { some += $NF }
            END { print 100 * some / all }'
}

# running_share FILE THREAD: the percentage of the thread's samples in which it was running.
running_share() {
    "$WALLPROF" -i "$1" --info | awk -v name="$2" '$NF == name && $4 ~ /%/ { print $4 + 0 }'
}

# timed COMMAND...: sets ELAPSED and CPU in seconds, and PEAK in MB, for it and its children.
timed() {
    local user system
    quietly /usr/bin/time -o usage -f '%e %U %S %M' "$@"
    read -r ELAPSED user system PEAK <usage
    CPU=$(calc "$user + $system")
    PEAK=$(calc "$PEAK / 1024")
}

# fastest RUNS COMMAND...: sets CPU and PEAK from the run that other load disturbed least. The
# command's output is left in ./log.
fastest() {
    local run
    : >runs
    for ((run = 0; run < $1; run++)); do
        timed "${@:2}"
        echo "$CPU $PEAK" >>runs
    done
    read -r CPU PEAK < <(sort -g runs)
}
