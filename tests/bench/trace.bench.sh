#!/bin/bash
# The trace engine: how true its weights are, and what it costs a target that switches very often.
# Parts: truth switches
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

start_scenes() {
    # shellcheck disable=SC2086 # CC may hold arguments
    [ -x scheduling ] || ${CC:-cc} -D_GNU_SOURCE -O2 -g -fno-optimize-sibling-calls -pthread \
        -o scheduling "$BENCH_DIR/../targets/scheduling.c" -ldl
    stop_target
    [ -p reports ] || mkfifo reports
    exec 8<>reports
    ./scheduling "$@" >&8 &
    TARGET=$!
    read -r _ <&8
}

# Prints the target's clock, switches, and nanoseconds at work and at rest.
report() {
    kill -USR1 "$TARGET"
    head -n 1 <&8
}

# switch_rate SECONDS
switch_rate() {
    local before after
    read -ra before < <(report)
    sleep "$1"
    read -ra after < <(report)
    calc "(${after[1]} - ${before[1]}) / (${after[0]} - ${before[0]}) * 1e9"
}

# switch_rate_under COMMAND...: the rate while the command, which lasts until SIGINT, is at work.
switch_rate_under() {
    local tool
    set -m # or the shell would have it ignore SIGINT
    "$@" </dev/null >log 2>&1 &
    tool=$!
    set +m
    sleep 0.6
    switch_rate 1
    kill -INT "$tool"
    wait "$tool" || :
}

weight() { "$WALLPROF" -i out.data --format folded -m "$1" | awk '{ sum += $NF } END { print sum }'; }

part_truth() {
    local seconds before after truth thread worst=0
    seconds=$(sized 5 2)
    start_scenes mixed asleep slow churn
    read -ra before < <(report)
    quietly "$WALLPROF" --engine trace -p "$TARGET" --duration "$seconds" -o out.data
    read -ra after < <(report)
    truth=$(calc "100 / (1 + (${after[3]} - ${before[3]}) / (${after[2]} - ${before[2]}))")
    figure "30/70 thread: share at work, by its own clock" "$truth" %
    figure "30/70 thread: share at work, in the profile" "$(share out.data ';work' -m mixed)" % \
        "within 2 points" "x > $truth - 2 && x < $truth + 2"
    for thread in mixed asleep slow churn; do
        worst=$(calc "(e = sqrt(($(weight "$thread") / $seconds / 1e4 - 100)^2)) < $worst ? $worst : e")
    done
    figure "worst gap between a thread's total and the elapsed time" "$worst" % "under 2" "x < 2"
}

# Starts two threads that take turns on one CPU, with the work that makes 100,000 switches a second.
start_switching() {
    export UNIT_NS=3000
    for _ in 1 2 3; do
        start_scenes ping pong
        UNIT_NS=$(calc "$UNIT_NS + (9900 - 1e9 / $(switch_rate 0.3)) / 2")
        UNIT_NS=${UNIT_NS%.*}
    done
    start_scenes ping pong
}

part_switches() {
    local free rates=() ours=() wakers=() theirs=() floor=() peer=() limit=100
    local trace=("$WALLPROF" --engine trace --duration 100 -o out.data)
    # perf mounts tracefs, which must not outlast it.
    if have_command perf; then
        ! unshare --mount true 2>/dev/null || peer=(unshare --mount)
        peer+=(perf record -e context-switches -c 1 --call-graph dwarf -B -N -o /dev/null)
    fi
    # Where that is allowed, so that other work on the machine blurs the figures less.
    renice -n -20 $$ >/dev/null 2>&1 || :
    start_switching
    loss() { calc "100 - 100 * $(switch_rate_under "$@" -p "$TARGET") / $free"; }
    for _ in $(seq "$(sized 5 2)"); do
        free=$(switch_rate 1)
        rates+=("$free")
        wakers+=("$(loss "${trace[@]}" --wakers)")
        ours+=("$(loss "${trace[@]}")")
        ((${#peer[@]} == 0)) || theirs+=("$(loss "${peer[@]}")")
        ((${#peer[@]} == 0)) || floor+=("$(loss "${peer[@]}" --delay 100000)")
    done
    figure "switches a second, unobserved" "$(median "${rates[@]}")" ""
    if ((${#peer[@]})); then
        limit=$(median "${theirs[@]}")
        figure "throughput lost under perf record, writing to /dev/null" "$limit" %
        figure "the same with its events open, but never turned on" "$(median "${floor[@]}")" %
    fi
    figure "throughput lost under --engine trace" "$(median "${ours[@]}")" % \
        "under 10, and under perf's" "x < 10 && x < $limit"
    figure "throughput lost with --wakers" "$(median "${wakers[@]}")" %
    figure "share of the shorter of two alternating waits" \
        "$(calc "100 / (1 + $(share out.data await_long -m ping) / $(share out.data await_short -m ping))")" %
    figure "time with no stack" "$(share out.data 'not sampled|events lost' -m ping,pong)" % "under 2" "x < 2"
}

if "$WALLPROF" --engine trace -n 1 -o out.data -p $$ 2>log; then
    run_parts truth switches
else
    skipped "$(head -n 1 log)"
fi
