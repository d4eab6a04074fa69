#!/usr/bin/env bats
# --why and --stalls on real processes with known faults.

load recording

# why_of ENGINE [ARG...]: records $TARGET, and sets $output to the report, which is also in "why".
why_of() {
    [ "$1" != trace ] || need_perf_events
    run -0 --separate-stderr wallprof -p "$TARGET" --engine "$1" --duration 1.5 --why -o run.data "${@:2}"
    assert_between "$(wc -l <<<"$output")" 2 40
    assert_equal "$(wallprof -i run.data --why)" "$output"
}

@test "an idle service gets no finding" {
    local engine
    start incidents.c idle
    for engine in $ENGINES trace; do
        why_of "$engine"
        assert_has "$output" $'\nNothing stands out.\n9 threads were idle.'
    done
    run -0 wallprof -i run.data --stalls
    assert_equal "$output" 'No thread stalled for 200.0 ms or more.'
}

@test "the verdict on an idle master says that its workers were left out" {
    start_target python3 -c 'import os, signal
reader, writer = os.pipe()
if os.fork() == 0:
    os.close(writer)
    os.read(reader, 1)
    os._exit(0)
print("ready", flush=True)
signal.pause()'
    why_of native
    assert_has "$output" $'\nNothing stands out. But 1 child process was left out; --children records'
    assert_lacks "$output" 'Note: 1 child'
}

# engine_of ARG...: the engine that records with these options.
engine_of() {
    rm -f run.json
    wallprof -n 2 -o run.json "$@" >/dev/null 2>&1
    wallprof run.json --info | awk '$1 == "Engine:" { print $2 }' | tr -d ',;:'
}

@test "a diagnosis of one pid keeps gdb, and those that --help shows take native" {
    local report words count=0
    cp "$(build_target incidents.c)" "wp$$-idle"
    start_target "./wp$$-idle" idle
    for report in --why --stalls --waits --annotate=worker; do
        assert_equal "$(engine_of -p "$TARGET" "$report")" gdb
    done
    while read -ra words; do
        assert_equal "$(engine_of "${words[@]}" </dev/null)" native
        count=$((count + 1))
    done < <(wallprof --help | sed -En "s/nginx/wp$$-idle/; s/4312/$TARGET/
        s/^  wallprof (-p .* --why).*/\1/p")
    assert_equal "$count" 3
}

@test "the commands of docs/slow-daemon.md lead from a client to the function in its server" {
    local server port words all=''
    need_perf_events
    background "$(build_target incidents.c)" server >server.out
    server=$PID
    eventually grep -q ready server.out
    read -r port _ <server.out
    cp "$(build_target incidents.c)" "wp$$-slow"
    start_target "./wp$$-slow" ask "$port" 300
    while read -ra words; do
        [ "${words[0]}" != -p ] || words+=(--duration 1.5)
        run -0 wallprof "${words[@]}" </dev/null
        all+=$output
    done < <(sed -En "s/ +#.*//; s/nginx|redis-server/wp$$-slow/; s/23,17/$TARGET,$server/
        s/^ +[$] wallprof //p" "$TESTS/../docs/slow-daemon.md")
    assert_has "$all" "to include it: wallprof -p $TARGET,$server --why"
    assert_has "$all" "in look_up: a timer"
    assert_has "$all" "Function: look_up"
    grep -q look_up report.html
}

@test "a file lock's holder is named, with the command that includes it" {
    local engine holder
    exec 7>state.lock
    flock 7
    background sleep 100
    holder=$PID
    exec 7>&-
    start incidents.c flock state.lock
    for engine in $ENGINES trace; do
        why_of "$engine"
        assert_has "$output" '1. worker ×4 wait'
        assert_has "$output" 'in update_state (incidents.c:'
        assert_has "$output" "for file lock $PWD/state.lock
     held by sleep (pid $holder), which was not recorded
     to include it: wallprof -p $TARGET,$holder --why"
    done
    run -0 wallprof -i run.data --stalls
    assert_has "$output" '4 threads stayed in one wait throughout'
    run -0 wallprof -p "$TARGET,$holder" --duration 1 --why
    assert_has "$output" "held by sleep (pid $holder), which sleeps in"
}

has_lock_waiters() { [ "$(grep -c -- "-> FLOCK .* $TARGET " /proc/locks)" = "$1" ]; }

@test "gdb's pauses do not split the waits of threads that queue for a file lock" {
    local option
    need_command jq
    exec 7>state.lock
    flock 7
    background sleep 100
    exec 7>&-
    start incidents.c flock state.lock
    eventually has_lock_waiters 4
    for option in --engine=gdb -d; do
        wallprof -p "$TARGET" "$option" -n 60 -s 0.005 -o run.json
        # Any process that reads /proc/locks can put a waiter to sleep once more.
        assert_between "$(jq '.activities as $all | [.threads[].runs[] |
            select($all[.[0] - 1] | .syscall == "flock" and .renewed) | .[1]] | add // 0' run.json)" 0 3
        assert_has "$(wallprof run.json --why)" '1. worker ×4 wait'
    done
}

@test "a chain goes from a client through its server to the function there" {
    local server port
    background "$(build_target incidents.c)" server >server.out
    server=$PID
    eventually grep -q ready server.out
    read -r port _ <server.out
    start incidents.c ask "$port" 300
    why_of native -p "$server"
    assert_has "$output" 'in fetch_price (incidents.c:'
    assert_has "$output" 'a connection to 127.0.0.1:'
    [[ $output == *'at the other end is '*' in look_up: a timer'* ]] || fail "$output"
}

@test "a parent that waits for a child which fills its pipe is in a deadlock" {
    need_command python3
    start_target python3 -c '
import os, subprocess
child = subprocess.Popen(["head", "-c", "1000000", "/dev/zero"], stdout=subprocess.PIPE)
print("ready", flush=True)
os.waitpid(child.pid, 0)'
    why_of native --children
    assert_has "$output" '1. DEADLOCK of 2 threads'
    assert_has "$output" 'for full pipe:['
}

@test "a runaway thread is a finding, and the idle ones are counted" {
    start incidents.c runaway
    why_of native
    assert_has "$output" match_pattern
    assert_lacks "$output" reporter
}

@test "a stall has its clock time and its holder" {
    local before after
    need_command jq
    start incidents.c flock state.lock
    record_in_background --engine native -o run.data
    eventually has_switched "$PROFILER" 50
    before=$(date +%s)
    flock state.lock sleep 1
    after=$(date +%s)
    eventually has_switched "$PROFILER" $(($(switches_of "$PROFILER") + 50))
    kill -INT "$PROFILER"
    wait "$PROFILER" || :
    TZ=UTC-9 run -0 wallprof -i run.data --stalls=700ms
    [[ $output =~ At\ ([0-9:]+)\.[0-9],\ worker\ ×4\ stalled\ for.*\ in\ update_state ]] || fail "$output"
    local second times=''
    for ((second = before - 1; second <= after; second++)); do
        times+=" $(TZ=UTC-9 date -d "@$second" +%T)"
    done
    assert_has "$times" "${BASH_REMATCH[1]}"
    assert_has "$output" 'held by flock (pid'
    run -0 wallprof -i run.data --stalls=1m
    assert_has "$output" 'No thread stalled'
}

@test "a gdbpmp file of an OSD gets what its names support" {
    run -0 wallprof -i "$DATA/gdbpmp/ceph-osd.data" --why
    [[ $output == *'bstore_kv_sync'*' in KernelDevice::flush'* ]] || fail "$output"
    assert_has "$output" 'This profile has no thread states'
    run -1 wallprof -i "$DATA/gdbpmp/ceph-osd.data" --stalls
    assert_has "$output" '--stalls needs the times'
}

@test "a pipe that only tells of the parent's end is not what a poll waits for" {
    need_command python3
    start_target python3 -c '
import os, select, signal
ended, _ = os.pipe()
if os.fork():
    signal.pause()
os.close(_)
print("ready", flush=True)
select.select([ended, os.eventfd(0)], [], [])'
    run -0 wallprof -p "$TARGET" --children --duration 1 --waits
    assert_has "$output" events
    assert_lacks "$output" 'pipe:['
}
