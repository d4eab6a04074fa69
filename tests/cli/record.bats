#!/usr/bin/env bats
# Recording through gdb: the options, the messages and the output.

load recording

# bats test_tags=gdb
@test "records every thread's whole stack and its state" {
    start many_threads.c 3
    run -0 wallprof -p "$TARGET" -n 20 -s 0.03 -o gdbpmp.data
    [[ $output =~ 100\ samples\ of\ 5\ threads.*20\ rounds.*paused\ .*\ in\ all.*at\ most ]]
    assert_equal "$(ready_in gdbpmp.data spinner spin)" 20
    assert_equal "$(samples_in gdbpmp.data sleeper doze)" 60
    assert_between "$(samples_in gdbpmp.data sleeper doze --off-cpu)" 40 60
    assert_equal "$(samples_in gdbpmp.data many_threads _start)" 20
    run -0 wallprof -i gdbpmp.data
    assert_has "$output" "(spinner) - 20 samples"
    assert_lacks "$output" "stack cut"
    is_free "$TARGET"
}

@test "--info shows the pauses and the metadata later" {
    start many_threads.c 1
    wallprof -p "$TARGET" -n 5 -o out.json
    run -0 wallprof -i out.json --info
    for part in "many_threads 1" "$TARGET" "$(uname -r)" "$(uname -n)" gdb "at most" libc; do
        assert_has "$output" "$part"
    done
}

@test "-m and -x leave the other threads standing with no samples" {
    start many_threads.c 2
    run -0 wallprof -p "$TARGET" -n 5 -m spin,sleep -x eeper
    assert_has "$output" "(spinner) - 5 samples"
    assert_has "$output" "(sleeper) - 0 samples"
    assert_has "$output" "(many_threads) - 0 samples"

    run -1 wallprof -p "$TARGET" -n 2 -m nobody -o out.data
    assert_has "$output" "-m and -x left no thread"
    [ ! -e out.data ]
}

@test "-d is detached between samples" {
    start many_threads.c 2
    record_in_background -d -s 0.02 -n 1000000 -o out.data
    await_samples
    eventually is_free "$TARGET"
    kill -INT "$PROFILER"
    finish_recording 0
    wallprof -p "$TARGET" --detachattach -n 8 -o out.data
    assert_equal "$(samples_in out.data sleeper doze)" 16
}

@test "--duration ends a recording that has no count" {
    start many_threads.c 1
    wallprof -p "$TARGET" --duration 0.5 -o out.data
    assert_between "$(samples_in out.data spinner spin)" 1 100
}

@test "--max-depth keeps the innermost frames and marks the cut" {
    start many_threads.c 1
    run -0 wallprof -p "$TARGET" -n 3 --max-depth 2 -m sleeper --format folded
    assert_has "$output" "sleeper;[stack cut];doze;"
    assert_has "$output" "deeper than --max-depth 2"
}

@test "back-to-back pauses are said to distort the profile" {
    start many_threads.c 20
    run -0 wallprof -p "$TARGET" -n 30 -s 0 -o out.data
    assert_has "$output" "distort the profile"
    assert_has "$(wallprof -i out.data --info)" "distort the profile"
}

@test "sleepers do not read as running because the last stop woke them" {
    start many_threads.c 100
    wallprof -p "$TARGET" -n 30 -s 0 -o out.data
    assert_between "$(samples_in out.data sleeper doze --off-cpu)" 2850 3000
}

@test "--quiet prints nothing on success" {
    start many_threads.c 1
    run -0 wallprof -p "$TARGET" -n 2 --quiet -o out.data
    assert_empty "$output"
    assert_equal "$(samples_in out.data sleeper)" 2
}

# bats test_tags=gdb
@test "the gdb that --gdb_path names samples a changing target, and writes its core" {
    start process_events.c churn fork system dlopen
    wallprof -p "$TARGET" --gdb_path "$(command -v gdb)" -n 40 -s 0.005 -o out.data --gcore
    assert_equal "$(samples_in out.data churn repeat)" 40
    assert_equal "$(samples_in out.data process_events _start)" 40
    assert_has "$(eu-readelf -h "core.$TARGET")" CORE
    is_free "$TARGET"
    assert_equal "$(<target.out)" ready
}

@test "works for an ordinary user on their own process, and names another user's" {
    need_root
    share_folder
    cp "$(build_target many_threads.c)" many_threads
    start_target setpriv --reuid 65534 --regid 65534 --clear-groups ./many_threads 1
    as_nobody ./wallprof -p "$TARGET" -n 5 -o out.data --gcore
    assert_equal "$(samples_in out.data sleeper doze)" 5
    [ -s "core.$TARGET" ]

    run -1 setpriv --bounding-set -sys_ptrace ./wallprof -p "$TARGET"
    assert_has "$output" "we lack CAP_SYS_PTRACE"
    assert_has "$output" "--cap-add SYS_PTRACE"

    start_target ./many_threads 1
    run -1 as_nobody ./wallprof -p "$TARGET"
    assert_has "$output" "cannot attach to $TARGET (many_threads): it belongs to another user"
}

# only_with CAPABILITIES COMMAND...
only_with() { checked setpriv --bounding-set "-all,$1" "${@:2}"; }

@test "the right to trace another user's process is not taken for the right to signal or read it" {
    need_root
    share_folder
    cp "$(build_target many_threads.c)" many_threads
    start_target setpriv --reuid 65534 --regid 65534 --clear-groups ./many_threads 4
    run -1 only_with +sys_ptrace ./wallprof -p "$TARGET" -n 3 -o out.data
    assert_has "$output" "we lack CAP_DAC_READ_SEARCH"

    run -0 only_with +sys_ptrace,+dac_override ./wallprof -p "$TARGET" -n 3 -o out.data
    assert_has "$output" "needs CAP_KILL to pause another user's process, so using --engine native"

    run -0 only_with +sys_ptrace,+dac_override ./wallprof -p "$TARGET" --engine gdb -n 3 -o out.data --gcore
    assert_has "$output" "warning: without CAP_KILL"
    assert_equal "$(samples_in out.data many_threads _start)" 3
    assert_has "$(eu-readelf -h "core.$TARGET")" CORE
    is_free "$TARGET"
}

@test "a refused attach names its cause" {
    run -1 wallprof -p 2147483647
    assert_has "$output" "no such process"

    start many_threads.c 1
    threads=("/proc/$TARGET"/task/*)
    thread=${threads[1]##*/}
    [ "$thread" != "$TARGET" ] || thread=${threads[0]##*/}
    run -1 wallprof -p "$thread"
    assert_has "$output" "use -p $TARGET"

    record_in_background -n 1000000 -o out.data
    eventually is_traced "$TARGET"
    run -1 wallprof -p "$TARGET"
    assert_has "$output" "already traced by $(tracer_of "$TARGET") (gdb)"
    await_samples
    kill -INT "$PROFILER"
    finish_recording 0
}

@test "a missing or broken gdb is named" {
    start many_threads.c 1
    run -1 wallprof -p "$TARGET" -g ./missing
    assert_has "$output" "no gdb to run at ./missing"
    run -1 env PATH=/nonexistent "$WALLPROF" -p "$TARGET" --engine gdb
    assert_has "$output" "no gdb is installed"

    printf '#!/bin/sh\necho "libpython is missing" >&2\nexit 127\n' >broken
    chmod +x broken
    run -1 wallprof -p "$TARGET" -g ./broken
    assert_has "$output" "libpython is missing"
}

@test "the output is checked before the attach" {
    start many_threads.c 1
    before=$(switches_of "$TARGET")
    run -1 wallprof -p "$TARGET" -o missing/out.data
    assert_has "$output" "cannot write missing/out.data: No such file or directory"
    mkdir folder
    run -1 wallprof -p "$TARGET" -o folder
    assert_has "$output" "Is a directory"
    run -1 wallprof -p "$TARGET" --debug-dir missing
    assert_has "$output" "cannot use --debug-dir missing"
    # The main thread may still have been on its way to sleep.
    assert_between "$(switches_of "$TARGET")" "$before" $((before + 1))
}

@test "if the write fails all the same, the samples are saved elsewhere" {
    start many_threads.c 1
    mkdir going spare
    TMPDIR=$PWD/spare record_in_background -n 1000000 -o going/out.data
    await_samples
    rmdir going
    kill -INT "$PROFILER"
    finish_recording 1
    saved=$(sed -n 's/.*saved in \(.*\) instead/\1/p' messages)
    assert_has "$saved" "$PWD/spare/"
    [ "$(samples_in "$saved" spinner spin)" -gt 0 ]
}

@test "if no file can be written, the samples are printed and the old file stays" {
    need_command prlimit
    start many_threads.c 1
    echo old >out.data
    mkfifo pipe
    background cat pipe >printed
    reader=$PID
    background "$WALLPROF" -p "$TARGET" -n 1000000 -o out.data >pipe 2>&1
    PROFILER=$PID
    await_samples
    prlimit --pid "$PROFILER" --fsize=100
    kill -INT "$PROFILER"
    finish_recording 1
    wait "$reader"
    assert_has "$(<printed)" "cannot write $(pwd -P)/out.data: File too large"
    [ "$(samples_in printed spinner spin)" -gt 0 ]
    assert_equal "$(<out.data)" old
    assert_empty "$(compgen -G '.wallprof*' || :)"
}

@test "with no terminal it prints whole lines and no bar, and a closed pipe is no error" {
    start many_threads.c 300
    for engine in $ENGINES; do
        setsid -w "$WALLPROF" -p "$TARGET" --engine "$engine" -n 2 </dev/null 2>messages | head -n 3 >top
        assert_equal "${PIPESTATUS[0]}" 0
        assert_has "$(<top)" "Thread: 1 (many_threads) - 2 samples"
        assert_equal "$(wc -l <messages)" 1
        assert_lacks "$(<messages)" $'\r'
    done
}

@test "a terminal shows a progress bar, which is gone at the end" {
    need_command script
    start many_threads.c 1
    TERM=xterm script -qec "'$WALLPROF' -p $TARGET -n 30 -o out.data" screen >/dev/null </dev/null
    assert_has "$(<screen)" "[#"
    assert_has "$(<screen)" $'\r\e[Kwallprof: 90 samples of 3 threads'
}
