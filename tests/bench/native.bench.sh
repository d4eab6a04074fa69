#!/bin/bash
# The native engine's cost, speed and accuracy. Parts: loss rate accuracy memory
# `memory` takes ten minutes.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

native=("$WALLPROF" --engine native -o ours.data)

sleepers_switches() {
    cat "/proc/$TARGET"/task/*/status |
        awk '/^Name:/ { name = $2 } name != "spinner" && /ctxt_switches/ { n += $2 } END { print n }'
}

eu_stack_loop() {
    local i
    for ((i = 0; i < $1; i++)); do
        eu-stack -p "$TARGET" || return
        sleep 0.01
    done
}

# A sample costs so little that the machine's noise matters: take the median of several runs.
median_loss() {
    local i losses=()
    for ((i = $(sized 5 3); i > 0; i--)); do
        losses+=("$(loss_per_sample "$@")")
    done
    median "${losses[@]}"
}

part_loss() {
    local ours theirs switches
    echo "64 threads, one spinning: time that it loses, the attach included"
    start_workload crowd 64 meter
    switches=$(sleepers_switches)
    ours=$(median_loss 300 "${native[@]}" -p "$TARGET" -n 300)
    figure "wallprof, a sample" "$ours" us
    figure "context switches that the sleepers gained" $(($(sleepers_switches) - switches)) '' \
        "none" 'x == 0'
    if have_command perf; then
        theirs=$(median_loss 300 perf record -F 100 --call-graph dwarf -p "$TARGET" -- sleep 3)
        figure "perf record --call-graph dwarf (sees no sleeper), a sample" "$theirs" us
    fi
    if have_command eu-stack; then
        theirs=$(loss_per_sample 100 eu_stack_loop 100)
        figure "eu-stack in a loop, a sample" "$theirs" us
        figure "eu-stack / wallprof" "$(calc "$theirs / $ours")" times "at least 10" 'x >= 10'
    fi
    if have_gdbpmp; then
        theirs=$(gdbpmp_loss 100)
        figure "gdbpmp, a sample" "$theirs" us
        figure "gdbpmp / wallprof" "$(calc "$theirs / $ours")" times "at least 500" 'x >= 500'
    fi
}

# keep_up THREADS ROUNDS-A-SECOND
keep_up() {
    local seconds rounds
    seconds=$(sized 10 3)
    echo "$1 threads, one spinning, at $2 rounds a second"
    start_workload crowd "$1" meter
    timed "${native[@]}" -p "$TARGET" --duration "$seconds" -s "$(calc "1 / $2")"
    rounds=$("$WALLPROF" -i ours.data --info | awk '$1 == "Rounds:" { print $2 + 0 }')
    figure "rounds a second" "$(calc "$rounds / $seconds")" '' "$2, within 3%" "x >= $2 * 0.97"
    figure "wallprof's CPU time" "$(calc "100 * $CPU / $ELAPSED")" "% core" "at most 50" 'x <= 50'
}

part_rate() {
    keep_up 64 1000
    keep_up 1000 100
}

part_accuracy() {
    echo "Accuracy over 2000 samples"
    start_workload duty
    quietly "${native[@]}" -p "$TARGET" -n 2000
    figure "30/70 thread: samples in the spinning function" "$(share ours.data ';busy' -m duty)" % \
        "27 to 33" 'x >= 27 && x <= 33'
    figure "30/70 thread: samples marked as running" "$(running_share ours.data duty)" % \
        "27 to 33" 'x >= 27 && x <= 33'
    start_workload lockstep
    quietly "${native[@]}" -p "$TARGET" -n 2000
    figure "10/90 lockstep thread: samples in the brief function" \
        "$(share ours.data ';brief' -m lockstep)" % "7 to 13" 'x >= 7 && x <= 13'
}

part_memory() {
    local seconds
    seconds=$(sized 600 20)
    echo "$seconds seconds of 1000 threads that each wake about every ten seconds"
    start_workload dozing 1000
    timed "${native[@]}" -p "$TARGET" --duration "$seconds"
    figure "wallprof's peak memory" "$PEAK" MB "under 50" 'x < 50'
}

run_parts loss rate accuracy memory
