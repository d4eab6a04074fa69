#!/bin/bash
# The writes that a loaded ceph-osd keeps while it is profiled. Parts: gdb gdb_nodebug native
# naming gdbpmp.
# RUNS is how many runs are taken each way, and RUN_SECONDS how long each lasts.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

runs=${RUNS:-$(sized 5 2)}
seconds=${RUN_SECONDS:-$(sized 10 4)}
# The recording outlasts the load, so that naming the addresses does not compete with it.
span=$((seconds + 1))

have_ceph || exit 0
start_ceph_cluster 26789 100G

# Prints the writes a second.
load() {
    rados -c ceph.conf -p bench bench "$seconds" write -b 4096 -t 16 --no-cleanup |
        awk '/^Total time run/ { time = $4 } /^Total writes made/ { print $4 / time }'
}

# without_debug_info COMMAND...
without_debug_info() {
    unshare --mount sh -c 'mount -t tmpfs none /usr/lib/debug && exec "$@"' sh "$@"
}

have_debug_info() {
    local id
    id=$(readelf -n "/proc/$OSD/exe" | awk '/Build ID/ { print $3 }')
    [ -f "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" ]
}

# alternate COMMAND...: runs the load without and with the command, in turn. Sets KEPT to the median
# percentage of writes kept, and LONGEST to the longest pause that wallprof reports, in ms.
alternate() {
    local i plain profiled profiler ratios=() pauses=()
    for ((i = 0; i < runs; i++)); do
        plain=$(load)
        quietly "$@" &
        profiler=$!
        profiled=$(load)
        wait "$profiler"
        ratios+=("$(calc "100 * $profiled / $plain")")
        printf '  run %d: %.0f writes a second alone, %.0f profiled\n' $((i + 1)) "$plain" "$profiled"
        pauses+=("$(sed -nE 's/.* ([0-9.]+) (us|ms|s) at most.*/\1\2/p' log |
            sed 's/us/e-3/; s/ms//; s/s/e3/')")
    done
    KEPT=$(median "${ratios[@]}")
    LONGEST=$(printf '%s\n' "${pauses[@]}" | sort -g | tail -n 1)
}

# gdb_figures PREFIX
gdb_figures() {
    alternate "$@" "$WALLPROF" --engine gdb -p "$OSD" --duration "$span" -o ours.data
    figure "writes kept" "$KEPT" % "at least 60" 'x >= 60'
    figure "longest pause" "$LONGEST" ms "under 1000" 'x < 1000'
}

part_gdb() {
    echo "The gdb engine, default options, with ceph-osd-dbg"
    if have_debug_info; then gdb_figures env; else skipped "ceph-osd-dbg is not installed"; fi
}

# hiding_debug_info FUNCTION: calls it with a prefix that hides ceph-osd-dbg.
hiding_debug_info() {
    if ! have_debug_info; then
        "$1" env
    elif without_debug_info true 2>/dev/null; then
        "$1" without_debug_info
    else
        skipped "hiding ceph-osd-dbg needs root"
    fi
}

part_gdb_nodebug() {
    echo "The gdb engine, default options, without ceph-osd-dbg"
    hiding_debug_info gdb_figures
}

# interleave COMMAND...: like alternate, for an effect that the store's own drift would drown. Under
# one load, wallprof runs in every other second, and is suspended in those between. Each of its
# seconds is compared with the mean of the two around it.
interleave() {
    local profiler second finished so_far=0
    set -m # or SIGTSTP would not stop it
    "$@" </dev/null >log 2>&1 &
    profiler=$!
    set +m
    while read -r second _ _ finished _; do
        [[ $second =~ ^[0-9]+$ ]] || continue
        if ((second % 2)); then kill -CONT "$profiler"; else kill -TSTP "$profiler"; fi
        echo "$second $((finished - so_far))"
        so_far=$finished
    done < <(rados -c ceph.conf -p bench bench "$(sized 60 20)" write -b 4096 -t 16 --no-cleanup) >seconds
    kill -INT "$profiler"
    kill -CONT "$profiler"
    # The first wait may report the last suspension.
    wait -f "$profiler" || wait -f "$profiler"
    # shellcheck disable=SC2046 # one ratio a word
    KEPT=$(median $(awk '{ n[$1] = $2 } END { for (s = 4; (s + 2) in n; s += 2)
        if (n[s - 1] + n[s + 1]) print 200 * n[s] / (n[s - 1] + n[s + 1]) }' seconds))
}

part_native() {
    echo "The native engine, -s 0.05, $(have_debug_info && echo with || echo without) ceph-osd-dbg"
    interleave "$WALLPROF" --engine native -p "$OSD" -s 0.05 --duration 1000 -o ours.data
    figure "writes kept" "$KEPT" % "at least 95" 'x >= 95'
    sed -n 's/^wallprof: interrupted; /  /p' log
    figure "stacks that reach their thread's entry point" \
        "$(calc "100 - $(share ours.data 'stack cut')")" % "at least 99" 'x >= 99'
}

# naming_figures PREFIX
naming_figures() {
    load >/dev/null &
    quietly "$@" "$WALLPROF" --engine native -p "$OSD" -s 0.002 --duration "$seconds" -o bare.json
    wait $!
    timed "$WALLPROF" -i bare.json --debug-dir /usr/lib/debug -o named.json
    figure "processor time" "$CPU" s
    figure "peak memory of the largest process" "$PEAK" MB "under 300" 'x < 300'
    figure "samples with a line of ceph-osd" "$(share named.json '[.]cc:[0-9]' --lines)" % \
        "at least 80" 'x >= 80'
}

part_naming() {
    echo "Naming a profile from ceph-osd-dbg"
    if have_debug_info; then hiding_debug_info naming_figures; else skipped "ceph-osd-dbg is not installed"; fi
}

# gdbpmp has no duration, so it is given enough samples to outlast the load.
gdbpmp_figures() {
    runs=1 alternate "$@" python3 "$GDBPMP" -p "$OSD" -n $((seconds * 15)) -o peer.data
    figure "writes kept" "$KEPT" %
}

# Last, and never with debug info: gdbpmp's long freezes can leave the cluster stuck.
part_gdbpmp() {
    echo "gdbpmp, without ceph-osd-dbg"
    have_gdbpmp || return 0
    hiding_debug_info gdbpmp_figures
}

load >/dev/null # a new store is faster than one in use
run_parts gdb gdb_nodebug native naming gdbpmp
