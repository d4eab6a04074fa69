#!/usr/bin/env bats
# A flight recorder drops what it no longer needs. These tests use a wallprof that does so after
# every slice, and in which an id from before that reads as "[stale id]".

load stacks

setup() {
    common_setup
    need_native
    WALLPROF=${WALLPROF%/*}/tests/unit/compacting_wallprof
    [ -x "$WALLPROF" ] || skip "needs the build folder of make check"
}

# record_turnover OPTION...: leaves out.json, and in the file "late" a line for each activity after
# the second compaction: the thread, the wait, its object and peer, and the stack.
record_turnover() {
    start turnover.c 60000 "$(build_target scheduling_plugin.c -shared -fPIC)"
    wallprof -p "$TARGET" --children --keep 1m --duration 4 -o out.json "$@"
    jq -r '. as $all | def stack($id): if $id > 0 then $all.stacks[$id - 1] as [$parent, $frame]
            | stack($parent) + ";" + $all.frames[$frame - 1].name else "" end;
        .threads[] | .name as $thread | foreach .runs[] as $run (0; . + $run[2] + $run[3];
            select(. > 2700000) | $all.activities[$run[0] - 1] |
            "\($thread) \(.wait // "-") \(stack(.object // .lock // 0)[1:])" +
            " \(.peer_name // .holder // "-") \(stack(.stack)); woken by \(stack(.waker // 0));")' out.json | sort -u >late
}

assert_late() { grep -qE "^$1" late || fail "no line matches '$1': $(<late)"; }

check_turnover() {
    local holder
    holder=$(pgrep -P "$TARGET" -x holder)
    assert_no_line 'stale id' out.json
    assert_late "mutex - table_lock $TARGET .*;take_lock;"
    assert_late "shared - shared memory [0-9]+\+0x0 $holder .*;take_lock;"
    assert_late 'pipe pipe pipe:\[[0-9]+\] holder .*;read_pipe;'
    assert_late 'flock file_lock .*/lock holder .*;lock_file;'
    assert_late 'socket socket 127.0.0.1:[0-9]+ holder .*;await_answer;'
    assert_late 'worker .*;work_and_nap;'
    assert_late 'brief .*;live_briefly;'
    assert_late 'session .*;main;.*serve;'
    assert_late 'turnover .*;take_turn;via_one;nap;'
    # No thread has the stack or the number of another, and none has got a second number.
    assert_empty "$(grep ';live_briefly;.* woken by' late | grep -v '^\(brief\|turnover\) ' || :)"
    jq -e '[.threads[].number] | length > 20 and length == (unique | length)' out.json
    jq -e '[.threads[].tid] | length == (unique | length)' out.json
}

@test "stacks, names and waits stay right under the native engine" {
    record_turnover
    check_turnover
}

@test "they do so with ptrace alone" {
    with_ptrace_alone
    record_turnover
    check_turnover
}

@test "they do so under the trace engine, with wakers" {
    need_perf_events
    [[ $(trace_probe) != *"without tracefs"* ]] || skip "the scheduler's tracepoints are out of reach"
    record_turnover --engine trace --wakers
    check_turnover
    assert_late 'turnover .*;wait4; woken by ;session;\[exit\];'
}

# holds FILE: one of the recorder's processes has it mapped or open.
holds() {
    local pid
    for pid in "$PROFILER" $(pgrep -P "$PROFILER"); do
        cat "/proc/$pid/maps"
        ls -l "/proc/$pid/fd"
    done 2>/dev/null | grep -F "$1" >/dev/null
}

has_let_go_of() { ! holds "$1"; }

@test "the program of a daemon that has been replaced is let go of" {
    local name=daemon$BASHPID
    mkdir old new
    cp "$(build_target names.c)" "old/$name"
    cp "$(build_target churn.c)" "new/$name"
    truncate -s 1M "old/$name" "new/$name" # a small file would be copied, and not held
    start_target "old/$name"
    background "$WALLPROF" -p "$name" --keep 1s -o out.data 2>messages
    PROFILER=$PID
    eventually holds "old/$name"
    rm "old/$name"
    kill "$TARGET"
    start_target "new/$name"
    eventually holds "new/$name"
    eventually has_let_go_of "old/$name"
    kill -TERM "$PROFILER"
    finish_recording 0
}
