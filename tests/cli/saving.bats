#!/usr/bin/env bats
# No recording is lost to a signal, or to a failure while its addresses are named.
# bats file_tags=slow

load remote_host

# Those that a crash raises come last.
SIGNALS="USR1 USR2 ALRM XCPU VTALRM PROF IO PWR STKFLT RTMIN RTMAX ABRT SEGV BUS FPE ILL TRAP SYS"

# saved_by SIGNAL: that signal ends $PROFILER in good order, with samples of many_threads.c in out.data.
saved_by() {
    echo "signal: $1"
    kill -s "$1" "$PROFILER"
    finish_recording 0
    is_free "$TARGET"
    assert_has "$(<messages)" interrupted
    assert_has "$(wallprof -i out.data --format folded)" ";spin"
    rm out.data
}

# record_command ARG...: has wallprof start inheritance.c, and sets $PROFILER and $TARGET.
record_command() {
    rm -f finish
    : >target.out
    background "$WALLPROF" "$@" -- "$(build_target inheritance.c)" wait >>target.out 2>messages
    PROFILER=$PID
    eventually grep -q '^ready' target.out
    TARGET=$(awk '/^ready/ { print $2 }' target.out)
    end_later "$TARGET"
}

@test "each signal that would end wallprof saves the recording" {
    start many_threads.c 2
    for signal in $SIGNALS; do
        record_in_background --engine "${ENGINES##* }" -s 0.002 -n 1000000 -o out.data
        await_samples
        saved_by "$signal"
    done
}

@test "such signals save with gdb, and free the target" {
    start many_threads.c 2
    for signal in USR1 XCPU RTMIN+3 ABRT; do
        record_in_background --engine gdb -s 0 -n 1000000 -o out.data
        await_samples
        saved_by "$signal"
    done
}

@test "such signals save a trace" {
    need_perf_events
    start many_threads.c 2
    for signal in ALRM PROF RTMAX; do
        record_in_background --engine trace --duration 600 -o out.data
        await_samples
        saved_by "$signal"
    done
}

@test "such signals bring the samples back through --via" {
    make_remote_host "$WALLPROF" gdb
    start many_threads.c 2
    for signal in USR2 ABRT; do
        record_in_background --via "$VIA" -n 1000000 -o out.data
        eventually is_traced "$TARGET"
        eventually has_written "$(tracer_of "$TARGET")" 200
        saved_by "$signal"
        remote_host_is_clean
    done
}

@test "such signals end the recording of a command, and do not reach it" {
    for engine in $ENGINES; do
        record_command --engine "$engine" -o out.data
        await_samples
        kill -USR1 "$PROFILER"
        eventually grep -q 'waiting for' messages
        [ "$(samples_in out.data inheritance await_finish)" -gt 0 ]
        kill -ALRM "$PROFILER"
        is_free "$TARGET"
        touch finish
        finish_recording 5
    done
}

@test "a signal that wallprof was started ignoring stays ignored" {
    start many_threads.c 2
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
    start many_threads.c 2
    background prlimit --cpu=1:100 "$WALLPROF" -p "$TARGET" --engine "${ENGINES##* }" -s 0 \
        --duration 600 -o out.data 2>messages
    PROFILER=$PID
    finish_recording 0
    [ "$(samples_in out.data spinner spin)" -gt 0 ]
}

WHOLE=';main;outer;folded;inner'
SYMBOLS=';main;outer;inner' # without the inlined call

# failing HOW: sets $FAILING to a wallprof whose naming fails so; see failing_libdw.c. Its backups
# go to the folder "spare".
failing() {
    ldd "$WALLPROF" | grep -q libdw || skip "needs a dynamic wallprof"
    mkdir -p spare failing
    FAILING=$PWD/failing/wallprof
    cat >"$FAILING" <<EOF
#!/bin/sh
ulimit -c 0
export FAILURE=$1 LD_PRELOAD='$(build_target failing_libdw.c -shared -fPIC -ldl)'
export ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0:handle_abort=0
TMPDIR='$PWD/spare' exec '$WALLPROF' "\$@"
EOF
    chmod +x "$FAILING"
}

# kept_with PART: the messages name the only backup, whose stacks have that part. Deletes it.
kept_with() {
    eventually grep -q 'samples are kept in' messages
    local kept
    kept=$(sed -n 's/.*samples are kept in \([^;]*\);.*/\1/p' messages)
    assert_equal "$kept" "$(find "$PWD/spare" -type f)"
    assert_has "$(wallprof -i "$kept" --format folded)" "$1"
    rm "$kept"
}

# kill_reader_or_end PID: each module that has debug info gets a reader from that wallprof.
kill_reader_or_end() {
    if [ -s hanging ]; then
        local reader
        reader=$(<hanging)
        rm hanging
        kill -KILL "$reader"
    fi
    has_ended "$1"
}

@test "a recording that is delivered leaves no backup" {
    start names.c
    mkdir spare
    for how in -oout.data -oout.svg --format=flat --info --bundle=case.tar.gz; do
        TMPDIR=$PWD/spare run -0 wallprof -p "$TARGET" -n 2 "$how"
        assert_lacks "$output" "are kept"
        assert_empty "$(ls -A spare)"
    done
}

@test "if reading debug info fails, symbols give the names, and -i gives the rest later" {
    start names.c
    for how in crash memory; do
        failing "$how"
        "$FAILING" -p "$TARGET" -n 2 -o out.data 2>messages
        assert_has "$(<messages)" "the debug info of names was not read"
        kept_with "$WHOLE"
        assert_has "$(checked "$FAILING" -i out.data --format folded)" "$SYMBOLS"
        wallprof -i out.data -o finished.data
        run -0 "$FAILING" -i finished.data --format folded
        assert_has "$output" "$WHOLE"
        assert_lacks "$output" "was not read"
    done
}

@test "with any format, or none, such a failure leaves a profile with its addresses" {
    start names.c
    failing crash
    for format in json text flat stacks folded svg pprof speedscope; do
        "$FAILING" -p "$TARGET" --engine "${ENGINES##* }" -n 2 --format "$format" -o out 2>messages
        gzip -dcf out | grep -aq inner
        kept_with "$WHOLE"
    done
    "$FAILING" -p "$TARGET" -n 2 >out 2>messages
    assert_has "$(<out)" inner
    kept_with "$WHOLE"
}

@test "a crash before any name is known leaves the samples, and the older output" {
    start names.c
    failing early
    for engine in $ENGINES; do
        echo old >out.svg
        background "$FAILING" -p "$TARGET" --engine "$engine" -n 2 --quiet -o out.svg 2>messages
        PROFILER=$PID
        finish_recording 134
        kept_with "$WHOLE"
        assert_equal "$(<out.svg)" old
        eventually is_free "$TARGET"
    done
}

@test "a kill while debug info is read leaves the symbols' names, though the program is gone" {
    cp "$(build_target names.c -Wl,--build-id=none)" app
    start_target ./app
    rm app
    failing hang
    echo old >out.data
    background "$FAILING" -p "$TARGET" -n 2 -o out.data 2>messages
    PROFILER=$PID
    eventually test -s hanging
    end_later "$(<hanging)"
    kill -KILL "$PROFILER"
    finish_recording 137
    kept_with "$SYMBOLS"
    assert_equal "$(<out.data)" old
    eventually has_ended "$(<hanging)"
}

@test "the reader of debug info is the first to be killed for memory, and the recording survives" {
    failing hang
    start names.c
    background "$FAILING" -p "$TARGET" -n 2 -o out.folded 2>messages
    PROFILER=$PID
    eventually test -s hanging
    assert_equal "$(<"/proc/$(<hanging)/oom_score_adj")" 1000
    eventually kill_reader_or_end "$PROFILER"
    finish_recording 0
    assert_has "$(<messages)" "its reader died (Killed)"
    assert_has "$(<out.folded)" "$SYMBOLS"
    kept_with "$WHOLE"
}

@test "if the wallprof behind --via dies in naming, the samples come back" {
    start names.c
    failing early
    make_remote_host "$FAILING" gdb
    TMPDIR=$PWD/spare record_in_background --via "$VIA" -n 2 -o out.folded
    finish_recording 1
    assert_has "$(<messages)" "ended by signal 6"
    assert_has "$(<out.folded)" "$WHOLE"
    kept_with "$WHOLE"
    assert_empty "$(ls -A spare)"
}
