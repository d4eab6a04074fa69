#!/usr/bin/env bats
# No recording is lost to a signal, or to a failure while its addresses are named.

load far

# Those that a crash raises come last.
SIGNALS="USR1 USR2 ALRM XCPU VTALRM PROF IO PWR STKFLT RTMIN RTMAX ABRT SEGV BUS FPE ILL TRAP SYS"

# saved_by SIGNAL: that signal ends $PROFILER in good order, with samples of crowd.c in out.data.
saved_by() {
    echo "signal: $1"
    kill -s "$1" "$PROFILER"
    finish_recording 0
    is_free "$TARGET"
    assert_has "$(<messages)" interrupted
    assert_has "$("$WALLPROF" -i out.data --format folded)" ";spin"
    rm out.data
}

# record_command ARG...: has wallprof start heir.c, and sets $PROFILER and $TARGET.
record_command() {
    rm -f calm
    : >target.out
    background "$WALLPROF" "$@" -- "$(build_target heir.c)" wait >>target.out 2>messages
    PROFILER=$PID
    eventually grep -q '^ready' target.out
    TARGET=$(awk '/^ready/ { print $2 }' target.out)
    end_later "$TARGET"
}

@test "each signal that would end wallprof saves the recording" {
    start crowd.c 2
    for signal in $SIGNALS; do
        record_in_background --engine "${ENGINES##* }" -s 0.002 -n 1000000 -o out.data
        await_samples
        saved_by "$signal"
    done
}

@test "such signals save with gdb, and free the target" {
    start crowd.c 2
    for signal in USR1 XCPU RTMIN+3 ABRT; do
        record_in_background --engine gdb -s 0 -n 1000000 -o out.data
        await_samples
        saved_by "$signal"
    done
}

@test "such signals save a trace" {
    need_perf_events
    start crowd.c 2
    for signal in ALRM PROF RTMAX; do
        record_in_background --engine trace --duration 600 -o out.data
        await_samples
        saved_by "$signal"
    done
}

@test "such signals bring the samples back through --via" {
    far_side "$WALLPROF" gdb
    start crowd.c 2
    for signal in USR2 ABRT; do
        record_in_background --via "$FAR" -n 1000000 -o out.data
        eventually is_traced "$TARGET"
        eventually has_written "$(tracer_of "$TARGET")" 200
        saved_by "$signal"
        far_side_is_clean
    done
}

@test "such signals end the recording of a command, and do not reach it" {
    for engine in $ENGINES; do
        record_command --engine "$engine" -o out.data
        await_samples
        kill -USR1 "$PROFILER"
        eventually grep -q 'waiting for' messages
        [ "$(samples_in out.data heir await_calm)" -gt 0 ]
        kill -ALRM "$PROFILER"
        is_free "$TARGET"
        touch calm
        finish_recording 5
    done
}

@test "a signal that wallprof was started ignoring stays ignored" {
    start crowd.c 2
    background env --ignore-signal=USR1,HUP "$WALLPROF" -p "$TARGET" -n 1000000 -o out.data 2>messages
    PROFILER=$PID
    await_samples
    kill -USR1 "$PROFILER"
    kill -HUP "$PROFILER"
    await_samples
    saved_by USR2
}

@test "the kernel's own SIGXCPU saves" {
    need_command prlimit
    start crowd.c 2
    background prlimit --cpu=1:100 "$WALLPROF" -p "$TARGET" --engine "${ENGINES##* }" -s 0 \
        --duration 600 -o out.data 2>messages
    PROFILER=$PID
    finish_recording 0
    [ "$(samples_in out.data spinner spin)" -gt 0 ]
}
