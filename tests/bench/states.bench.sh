#!/bin/bash
# Shares of time, beside the kernel's own count. Parts: quota hog osd weights naps
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

seconds=$(sized 40 8)

# thread_folder PID NAME
thread_folder() { dirname "$(grep -lx "$2" /proc/"$1"/task/*/comm)"; }

# kernel_counts FOLDER SECONDS: the seconds that the thread ran, and waited for a CPU, in that time.
kernel_counts() {
    local before
    before=$(<"$1/schedstat")
    sleep "$2"
    echo "$before $(<"$1/schedstat")" | awk '{ print ($4 - $1) / 1e9, ($5 - $2) / 1e9 }'
}

# state_share THREAD STATE: the percentage of the thread's samples in ours.data.
state_share() {
    "$WALLPROF" -i ours.data -m "$1" --info | awk -v state="$2" '
        $NF == "name" { for (i = 1; i <= NF; i++) if ($i == state) column = i; next }
        column { share = $column + 0; exit }
        END { print share + 0 }'
}

# beside WHAT OURS KERNELS POINTS
beside() {
    figure "$1" "$2" % "$(printf '%.1f' "$3") +-$4" "x >= $3 - $4 && x <= $3 + $4"
}

# compare PID THREAD [spins]: both engines' shares of running and runnable, beside the kernel's.
compare() {
    local engine ran queued whole paused
    for engine in gdb native; do
        kernel_counts "$(thread_folder "$1" "$2")" "$seconds" >counts &
        quietly "$WALLPROF" --engine "$engine" -p "$1" --duration "$seconds" -o ours.data
        wait $!
        read -r ran queued <counts
        # A profile leaves out the time of its pauses.
        paused=$(sed -nE 's/.*was paused.* in all \(([0-9.]+)%\).*/\1/p' log)
        whole=$(calc "$seconds * (1 - ${paused:-0} / 100)")
        [ -z "${3-}" ] || whole=$(calc "$ran + $queued")
        beside "$engine: running" "$(state_share "$2" running)" "$(calc "100 * $ran / $whole")" 5
        beside "$engine: runnable" "$(state_share "$2" runnable)" "$(calc "100 * $queued / $whole")" 5
    done
}

part_quota() {
    echo "A thread that spins under a quota of 20% of a CPU"
    make_cgroup cpu || return 0
    start_workload spin
    limit_cpu 20 "$TARGET"
    compare "$TARGET" spinner spins
    stop_target
}

part_hog() {
    echo "A thread that spins on one CPU with a hog"
    start_workload spin
    start_hog "$TARGET"
    compare "$TARGET" spinner spins
    stop_clients
    stop_target
}

part_osd() {
    echo "The sync thread of a loaded ceph-osd"
    have_ceph || return 0
    start_ceph_cluster 26789 100G
    start_client rados -c ceph.conf -p bench bench 300 write -b 4096 -t 16 --no-cleanup
    sleep 3
    compare "$OSD" bstore_kv_sync
    stop_clients
    stop_ceph
}

part_weights() {
    local interval
    echo "A thread that spins 30% and sleeps 70%, with the native engine"
    start_workload duty
    for interval in 0 0.001 0.04; do
        # At 25 samples a second, chance alone needs this long to stay within 3 points.
        quietly "$WALLPROF" --engine native -p "$TARGET" -s "$interval" -o ours.data \
            --duration "$([ "$interval" = 0.04 ] && sized 120 20 || echo 5)"
        beside "-s $interval: in the spinning function" "$(share ours.data ';busy' -m duty)" 30 3
    done
    stop_target
}

part_naps() {
    local ran
    echo "A thread whose waits last 50 us, with the trace engine"
    start_workload naps
    read -r ran _ < <(kernel_counts "$(thread_folder "$TARGET" napper)" 3)
    figure "running, by the kernel's count with no tracing" "$(calc "100 * $ran / 3")" %
    quietly "$WALLPROF" --engine trace -p "$TARGET" --duration 3 -o ours.data
    figure "running, traced" "$(state_share napper running)" %
    sed -n 's/^wallprof: /  /p' log
    stop_target
}

run_parts quota hog osd weights naps
