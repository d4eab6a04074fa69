#!/bin/bash
# What the gdb engine takes from a target, beside gdbpmp. Parts: crowd64 crowd640 duty memory
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

# compare THREADS SAMPLES GOAL
compare() {
    local ours theirs
    echo "$1 threads, one spinning, $2 samples: time that it loses, the attach included"
    start_workload crowd "$1" meter
    ours=$(loss_per_sample "$2" "$WALLPROF" --engine gdb -p "$TARGET" -n "$2" -o ours.data)
    figure "wallprof, a sample" "$(calc "$ours / 1000")" ms
    have_gdbpmp || return 0
    theirs=$(gdbpmp_loss "$2")
    figure "gdbpmp, a sample" "$(calc "$theirs / 1000")" ms
    figure "gdbpmp / wallprof" "$(calc "$theirs / $ours")" times "at least $3" "x >= $3"
}

part_crowd64() { compare 64 100 7; }
part_crowd640() { compare 640 "$(sized 100 20)" 5; }

part_duty() {
    echo "A thread that spins 30% and sleeps 70%, at -s 0.04"
    start_workload duty
    quietly "$WALLPROF" --engine gdb -p "$TARGET" -n "$(sized 1000 250)" -s 0.04 -o ours.data
    figure "samples in the spinning function" "$(share ours.data ';busy' -m duty)" % \
        "25 to 35" 'x >= 25 && x <= 35'
}

# gdb's memory must not count, so this watches wallprof's own high-water mark.
part_memory() {
    local samples profiler mark peak=0
    samples=$(sized 1000 100)
    echo "$samples samples of 640 threads"
    start_workload crowd 640 meter
    "$WALLPROF" --engine gdb -p "$TARGET" -n "$samples" -s 0.001 -o ours.data 2>log &
    profiler=$!
    while mark=$(grep -s VmHWM "/proc/$profiler/status"); do
        peak=${mark//[^0-9]/}
        sleep 0.01
    done
    wait "$profiler"
    figure "wallprof's peak memory" "$(calc "$peak / 1024")" MB "under 50" 'x < 50'
}

run_parts crowd64 crowd640 duty memory
