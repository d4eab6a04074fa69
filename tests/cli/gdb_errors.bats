#!/usr/bin/env bats
# A gdb or a perf that refuses a command, or answers with nothing, never passes for one that worked.
# shellcheck disable=SC2016 # the scripts expand them

load remote_host

member() { tar -xOf case.tar "$1"; }
# result_of STEP
result_of() { member manifest.json | jq -r ".steps[] | select(.name == \"$1\") | .result + \": \" + .detail"; }

# edit_commands SED_SCRIPT: writes ./edited-gdb, a real gdb whose commands go through that script.
edit_commands() {
    printf '#!/bin/bash\nexec gdb "$@" < <(sed -uE %q)\n' "$1" >edited-gdb
    chmod +x edited-gdb
}

# refuse REGEX: ./edited-gdb answers such commands with an error.
refuse() { edit_commands "/$1/s/^([0-9]+).*/\\1-refused/"; }

bundle() { wallprof -p "$TARGET" -g ./edited-gdb --bundle case.tar --bundle-skip perf,report,flamegraph "$@"; }

serve() {
    need_command gdbserver
    own_network
    background "${NET[@]}" gdbserver "$@" >server.log 2>&1
    eventually grep -q Listening server.log
}

remote() { checked "${NET[@]}" "$WALLPROF" --remote 127.0.0.1:2345 -g ./edited-gdb -n 1 -o out.data "$@"; }

@test "a bundle whose gdb gives no backtrace has no gdb.txt, and says so" {
    start periodic.c
    refuse 'console .bt'
    run -0 bundle -n 1
    assert_has "$output" "backtraces failed"
    assert_has "$(result_of backtraces)" "failed: gdb gave no backtrace: Undefined MI command"
    assert_lacks "$(tar -tf case.tar)" gdb.txt
    is_free "$TARGET"

    edit_commands 's/"bt.*"/"echo"/'
    run -0 bundle -n 0 --gcore
    assert_has "$(result_of backtraces)" "failed: gdb gave no backtrace: it printed no frames"

    edit_commands 's/core-file [^"]*/echo/'
    run -0 bundle -n 0 --gcore
    assert_has "$(result_of backtraces)" "failed: gdb found no threads"
}

# bats test_tags=gdb
@test "a gdb.txt that lacks a thread or a file is partial" {
    start periodic.c
    refuse 'thread 2 console .bt full'
    run -0 bundle -n 0 --gcore
    assert_has "$output" "backtraces partial"
    assert_has "$(result_of backtraces)" "gdb failed in 1 stack (Undefined MI command"
    assert_has "$(member gdb.txt)" "warning: gdb failed in this backtrace"
    assert_equal "$(member gdb.txt | grep -c '^#.* lock_both ')" 3

    refuse 'add-symbol-file.*periodic'
    run -0 bundle -n 0 --gcore
    [[ $(result_of backtraces) == "partial: "*"gdb could not read periodic" ]]
}

@test "a core is not kept if it is cut short, or if its process died meanwhile" {
    start periodic.c
    edit_commands 's|gcore (/proc/[0-9a-z/]*)|shell head -c 9000 whole >\1|'
    wallprof -p "$TARGET" -n 0 --gcore=whole
    run -1 wallprof -p "$TARGET" -g ./edited-gdb -n 0 --gcore=dump
    assert_has "$output" "only part of a core"
    is_free "$TARGET"

    edit_commands "s|delete mem|shell kill -KILL $TARGET; while grep -q '^State:.[^Z]' /proc/$TARGET/task/*/status; do :; done|"
    run -1 wallprof -p "$TARGET" -g ./edited-gdb -n 0 --gcore=dump
    assert_has "$output" "no core was written: the target has ended"
    [ ! -e dump ]
}

@test "a gdb that refuses a setting which guards the target is not attached" {
    start periodic.c
    for setting in may-insert-breakpoints may-write-memory auto-load 'handle SIGSTOP'; do
        edit_commands "/$setting/s/^([0-9]+).*/\\1-refused/; /target-attach/w attached"
        run -1 wallprof -p "$TARGET" -g ./edited-gdb -n 1
        [[ $output == *"refuses '"*"$setting"* ]]
        assert_lacks "$output" "this is gdb"
        [ ! -s attached ]
    done
}

@test "a gdb that is too old is named as the cause" {
    local old='s/show version/echo GNU gdb (GDB) Red Hat Enterprise Linux 7.6.1-120.el7/'
    start periodic.c
    for command in mi-async add-symbol-file; do
        edit_commands "$old; /$command/s/^([0-9]+).*/\\1-refused/"
        run -1 wallprof -p "$TARGET" -g ./edited-gdb -n 1
        assert_has "$output" "this is gdb 7.6.1-120.el7, and wallprof needs 8.2 or later"
    done
    is_free "$TARGET"
}

@test "a gdb that says it has continued the target, and then fails, does not hold it" {
    start periodic.c
    # The second answer is what gdb gives when it fails in mid-resume.
    printf '#!/bin/bash\nexec gdb "$@" < <(sed -uE %q) > >(sed -uE %q)\n' \
        's/-exec-continue/-refused/' 's/^([0-9]+).error.*refused.*/\1^running\n&/' >edited-gdb
    chmod +x edited-gdb
    run -1 wallprof -p "$TARGET" -g ./edited-gdb -n 3 -o out.data
    assert_has "$output" "gdb failed to continue: Undefined MI command"
    is_free "$TARGET"
}

@test "a gdb that keeps one thread running alone is ended" {
    start many_threads.c 3
    refuse 'scheduler-locking off'
    record_in_background -g ./edited-gdb -n 1000000 -o out.data
    await_samples
    # To deliver this, gdb runs one thread alone.
    kill -STOP "$TARGET"
    eventually has_ended "$PROFILER"
    finish_recording 1
    assert_has "$(<messages)" "gdb failed: Undefined MI command"
}

@test "through gdbserver, what gdb refuses is an error or a note" {
    start periodic.c
    serve --multi :2345
    refuse 'remotetimeout'
    run -1 remote -p "$TARGET"
    assert_has "$output" "gdb failed at 'set remotetimeout"
    refuse 'list-thread-groups'
    run -1 remote -p "$TARGET"
    assert_has "$output" "cannot use the gdbserver"
    refuse 'thread-info'
    run -1 remote -p "$TARGET" --duration 5
    assert_has "$output" "gdb failed to list the threads"
    is_free "$TARGET"
    refuse 'add-symbol-file'
    run -0 remote -p "$TARGET"
    assert_has "$output" "some stacks may be cut, as gdb cannot load"
}

# fake_perf RECORD REPORT: shell commands, with the recording's path in $data.
fake_perf() {
    mkdir -p tools
    printf '#!/bin/bash\ndata=${*: -4:1}\ncase $1 in\nrecord) %s ;;\nreport) %s ;;\nesac\n' "$1" "$2" >tools/perf
    chmod +x tools/perf
}

@test "a perf that prints no report, is stopped at its limit, or fails then, is not done" {
    local grow='truncate -s 257M "$data"; sleep 30 & wait'
    start periodic.c
    perf_bundle() { PATH=$PWD/tools:$PATH wallprof -p "$TARGET" -n 1 --bundle case.tar --bundle-skip gdb,report; }
    fake_perf "trap 'echo data >\"\$data\"; exit 0' INT; $grow" :
    perf_bundle
    [[ $(result_of perf) == "partial: "*"perf was stopped at 256 MiB" ]]
    assert_equal "$(result_of perf_report)" "failed: perf printed nothing"

    fake_perf "trap 'echo no space >&2; exit 1' INT; $grow" :
    perf_bundle
    assert_equal "$(result_of perf)" "failed: perf ended with status 1: no space"
}

# deadlock_once: the first attach of ./edited-gdb ends in a deadlock with a vfork of $TARGET.
deadlock_once() {
    local tid
    tid=$(ps -Lo tid=,comm= -p "$TARGET" | awk '$2 == "system" { print $1 }')
    rm -rf deadlocked
    edit_commands "/-target-attach/e mkdir deadlocked 2>/dev/null && exec $(build_target vfork_holder.c) $TARGET $tid"
}

@test "a gdb that deadlocks with a vfork is replaced, and the child runs" {
    start process_events.c system
    deadlock_once
    wallprof -p "$TARGET" -g ./edited-gdb -n 3 -o out.data
    [ -d deadlocked ]
    assert_equal "$(samples_in out.data system repeat)" 3
    is_free "$TARGET"

    deadlock_once
    wallprof -p "$TARGET" --engine native -g ./edited-gdb -n 1 -o out.data --gcore
    [ -d deadlocked ]
    assert_has "$(eu-readelf -h "core.$TARGET")" CORE
    is_free "$TARGET"
    assert_equal "$(<target.out)" ready
}
