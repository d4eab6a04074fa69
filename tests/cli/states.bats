#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031 # each test sets the variables that it reads
# The sampling engines' shares of running, runnable and sleeping, beside the kernel's own count.

load recording

# record_beside_kernel THREAD COMMAND...: runs a recording of $TARGET into out.data. Sets RAN and
# QUEUED to the percentages of that time that the kernel counts for the thread.
record_beside_kernel() {
    local file before
    file=/proc/$TARGET/task/$(tid_of "$1")/schedstat
    [ -n "$(tr -d '0 ' <"$file")" ] || skip "the kernel has no schedstat"
    before="$(date +%s%N) $(<"$file")"
    "${@:2}" -p "$TARGET" -o out.data 2>messages
    read -r RAN QUEUED < <(echo "$before $(date +%s%N) $(<"$file")" |
        awk '{ print 100 * ($6 - $2) / ($5 - $1), 100 * ($7 - $3) / ($5 - $1) }')
}

# assert_near VALUE EXPRESSION POINTS
assert_near() {
    assert_between "$1" "$(awk "BEGIN { print $2 - $3 }")" "$(awk "BEGIN { print $2 + $3 }")"
}

# expect_starved_spinner: it is mostly runnable, as much so as the kernel says, with every method.
expect_starved_spinner() {
    local engine
    for engine in $ENGINES ptrace; do
        echo "engine: $engine"
        [ "$engine" != ptrace ] || { with_ptrace_alone && engine=${ENGINES##* }; }
        record_beside_kernel spinner wallprof --engine "$engine" -n 60 -s 0.02
        assert_between "$(state_share spinner runnable)" 55 100
        assert_near "$(state_share spinner running)" "100 * $RAN / ($RAN + $QUEUED)" 10
        assert_equal "$(ready_in out.data spinner spin)" 60
    done
}

@test "a thread that shares its CPU is runnable for the rest of the time" {
    start many_threads.c
    share_cpu_with_hogs 3
    expect_starved_spinner
}

@test "a thread that a quota throttles is runnable meanwhile" {
    need_root
    mount=$(findmnt -fno TARGET -t cgroup -O cpu || findmnt -fno TARGET -t cgroup2) ||
        skip "no control groups are mounted"
    GROUP=$(mktemp -d "$mount/wallprof-test.XXXXXX") || skip "cannot make a control group"
    defer eventually rmdir "$GROUP"
    if [ -e "$GROUP/cpu.cfs_quota_us" ]; then
        echo 20000 >"$GROUP/cpu.cfs_quota_us"
    else
        echo 20000 >"$GROUP/cpu.max" || skip "the control group has no CPU quota"
    fi
    start many_threads.c
    echo "$TARGET" >"$GROUP/cgroup.procs"
    expect_starved_spinner
}

# starve_briefly COMMAND...: runs it, while a hog leaves $TARGET almost no CPU for the second and
# third second.
starve_briefly() {
    background sh -c "sleep 1; exec timeout 2 nice -n -20 taskset -c $(allowed_cpu) sh -c 'while :; do :; done'"
    "$@"
}

# bats test_tags=alone
@test "a thread that is woken and then starved is runnable, not asleep" {
    [[ $ENGINES == *native* ]] || skip "there is no native engine here"
    need_root
    start bursts.c 20000 300000
    share_cpu_with_hogs 0
    chrt --idle -p 0 "$TARGET"
    record_beside_kernel bursts starve_briefly wallprof --engine native --duration 4
    assert_near "$(state_share bursts sleeping)" "100 - $RAN - $QUEUED" 8
}

@test "the gdb engine says so if it cannot tell running from runnable" {
    start many_threads.c
    share_cpu_with_hogs 1
    sample_without schedstat gdb
    assert_has "$(<messages)" 'no schedstat here, so threads that waited for a CPU show as running'
    assert_equal "$(samples_in out.data spinner spin --on-cpu)" 50
}

# bats test_tags=alone
@test "a thread that is partly busy reads so at any interval, even on wallprof's own CPU" {
    [[ $ENGINES == *native* ]] || skip "there is no native engine here"
    start bursts.c 3000 7000
    share_cpu_with_hogs 0
    for interval in 0 0.00001 0.001; do
        record_beside_kernel bursts taskset -c "$(allowed_cpu)" \
            "$WALLPROF" --engine native -n 3000 -s "$interval"
        assert_equal "$(samples_in out.data bursts)" 3000
        assert_near "$(state_share bursts sleeping)" "100 - $RAN - $QUEUED" 6
    done
}
