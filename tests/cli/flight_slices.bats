#!/usr/bin/env bats
# What each window of a flight recorder holds: all of its own time, and nothing of another's.
# shellcheck disable=SC2016 # jq expands them
# shellcheck disable=SC2030,SC2031 # each test sets the variables that it reads

load recording

setup() {
    common_setup
    [[ $ENGINES == *native* ]] || skip "there is no native engine here"
}

# use native|ptrace|trace: sets $CHOSEN.
use() {
    CHOSEN=${1/ptrace/native}
    if [ "$1" = ptrace ]; then with_ptrace_alone; else need_perf_events; fi
}

# record_windows ARG...: in the background, into files named w-*.
record_windows() {
    background "$WALLPROF" --engine "$CHOSEN" --every 0.25s -o 'w-%T.data' "$@" 2>messages
    PROFILER=$PID
}

has_windows() { (($(grep -c ' wrote ' messages) >= $1)); }
await_windows() { eventually has_windows $(($(grep -c ' wrote ' messages) + $1)); }

stop_recording() {
    kill -INT "$PROFILER"
    finish_recording 0
    local file
    for file in w-*; do wallprof -i "$file" --format json; done >windows.json
}

# windows FILTER: runs jq on the list of all windows, in order of time.
windows() {
    jq -cs 'def weight: [.runs[][1]] | add;
        def thread($name): .threads[] | select(.name == $name);
        def notes($part): [.notes[]? | select(contains($part))] | length;
        sort_by(.metadata.started) | '"$1" windows.json
}

expect_whole_windows() {
    use "$1"
    start stuck_and_idle.c
    local began=${EPOCHREALTIME/[.,]/}
    record_windows -p "$TARGET"
    await_windows 4
    stop_recording
    assert_between "$(windows 'map(.metadata.duration) | add')" 900000 \
        $((${EPOCHREALTIME/[.,]/} - began))
    # No run follows a gap or overlaps, and each thread's fill the window.
    assert_equal "$(windows '.[1:-1] | map(.metadata.duration as $length | .threads | map(
        [([.runs[][2] | fabs] | add), ([.runs[][3]] | add) - $length])[]) | unique')" '[[0,0]]'
    assert_equal "$(windows '.[1:-1] | map((thread("on-mutex") | weight) -
        if .unit == "samples" then .metadata.rounds else .metadata.duration end) | unique')" '[0]'
    [ "$1" = trace ] ||
        assert_equal "$(windows 'map(thread("spinner") | weight) | add')" \
            "$(windows 'map(.metadata.rounds) | add')"
    # The wait is one run again, over several windows.
    assert_equal "$(wallprof -i w-* --format json | jq -c '.activities as $all |
        .threads[] | select(.name == "on-mutex") | .runs[-1] |
        [.[3] > 500000, $all[.[0] - 1].mutex, $all[.[0] - 1].renewed]')" '[true,true,null]'
}

@test "native: windows have every sample once, and a wait across them stays one" {
    expect_whole_windows native
}

@test "ptrace alone: windows have every sample once, and a wait across them stays one" {
    expect_whole_windows ptrace
}

@test "trace: windows have all the time once, and a wait across them stays one" {
    expect_whole_windows trace
}

# limit_target QUOTA PERIOD: puts $TARGET in a new control group, whose folder is $GROUP.
limit_target() {
    need_root
    local top
    top=$(findmnt -fno TARGET -t cgroup -O cpu || findmnt -fno TARGET -t cgroup2) ||
        skip "no control groups are mounted"
    GROUP=$(mktemp -d "$top/wallprof-test.XXXXXX") || skip "cannot make a control group"
    defer eventually rmdir "$GROUP"
    defer end_process "$TARGET" "$(read_stat "$TARGET" 22 && echo "$REPLY")"
    defer set_quota "$2" "$2"
    set_quota "$@" || skip "the control group has no CPU quota"
    echo "$TARGET" >"$GROUP/cgroup.procs"
}

set_quota() {
    if [ -e "$GROUP/cpu.cfs_quota_us" ]; then
        echo "$2" >"$GROUP/cpu.cfs_period_us"
        echo "$1" >"$GROUP/cpu.cfs_quota_us"
    else
        echo "$1 $2" >"$GROUP/cpu.max"
    fi
}

throttles() { awk '$1 == "nr_throttled" { print $2 }' "$GROUP/cpu.stat"; }
has_throttled() { (($(throttles) >= $1)); }

expect_starved_windows() {
    use "$1"
    start many_threads.c
    record_windows -p "$TARGET"
    await_windows 1
    limit_target 1000 1000000
    eventually has_throttled 2
    set_quota 1000000 1000000
    stop_recording
    assert_equal "$(windows '.[1:-1] | map(.metadata.duration - (thread("spinner") |
        [.runs[][3]] | add)) | unique')" '[0]'
    # It gets a CPU once a second at most, so some window is all one wait for that.
    assert_equal "$(windows '.[1:-1] | any(.activities as $all |
        [thread("spinner").runs[] | $all[.[0] - 1].state] | unique == ["runnable"])')" true
}

@test "native: a thread that gets no CPU is runnable in each window meanwhile" {
    expect_starved_windows native
}

@test "ptrace alone: a thread that gets no CPU is runnable in each window meanwhile" {
    expect_starved_windows ptrace
}

@test "trace: a thread that gets no CPU is runnable in each window meanwhile" {
    expect_starved_windows trace
}

@test "each window has its own part of the CPU time and of the throttled periods" {
    CHOSEN=native
    start many_threads.c
    limit_target 1000 20000
    before=$(throttles)
    record_windows -p "$TARGET"
    await_windows 3
    stop_recording
    assert_between "$(windows 'map(.processes[0].throttled_periods) | add')" 5 \
        $(($(throttles) - before))
    assert_equal "$(windows 'map(.processes[0].quota) | unique')" '[1000]'
    read -r ran _ <"/proc/$TARGET/task/$(tid_of spinner)/schedstat"
    assert_between "$(windows 'map(.processes[0].cpu_time) | add')" 3000 $((ran / 1000))
    assert_between "$(windows '(map(.metadata.cpu_busy) | add) /
        (map(.metadata | .duration * .cpus) | add)')" 0.001 1.3
}

@test "Ctrl-Z leaves its time out, with a note in that window; a lasting note is in all" {
    start stuck_and_idle.c
    # Job control gives it a process group that is not orphaned, as SIGTSTP requires.
    set -m
    background "$(build_target forbid.c)" process_vm_readv "$WALLPROF" -p "$TARGET" --every 0.25s \
        -o 'w-%T.data' 2>messages
    set +m
    PROFILER=$PID
    await_windows 1
    kill -TSTP "$PROFILER"
    eventually is_stopped "$PROFILER"
    is_free "$TARGET"
    sleep 0.6
    kill -CONT "$PROFILER"
    eventually grep -q 'wallprof was suspended is left out' messages
    await_windows 3
    stop_recording
    assert_between "$(windows '(last.metadata | .started + .duration) - first.metadata.started -
        ([.[] | thread("on-mutex").runs[][3]] | add)')" 600000 100000000
    # A window that is all suspension has no file.
    assert_equal "$(windows '.[1:-1] | map((notes("was suspended") > 0) ==
        (.metadata.duration > ([thread("on-mutex").runs[][3]] | add))) | unique')" '[true]'
    assert_equal "$(windows 'map(notes("process_vm_readv")) | unique')" '[1]'
}

has_window_of() {
    local newest
    newest=$(sed -n 's/.* wrote \(w-[^ ]*\).*/\1/p' messages | tail -1)
    [ "$(wallprof -i "$newest" --format json | jq .metadata.pid)" = "$1" ]
}

@test "trace: windows are of the new process after a restart" {
    use trace
    cp "$(build_target stuck_and_idle.c)" "daemon$$"
    start_target "./daemon$$"
    first=$TARGET
    record_windows -p "daemon$$"
    await_windows 1
    kill "$first"
    eventually has_ended "$first"
    sleep 0.4
    start_target "./daemon$$"
    eventually has_window_of "$TARGET"
    stop_recording
    assert_equal "$(windows '[first, last] | map(.metadata.pid)')" "[$first,$TARGET]"
    assert_equal "$(windows 'map(.processes[]? | select(.end).pid)')" "[$first]"
    # It may be born in a window before its first sample, which has no file.
    assert_equal "$(windows "map(.processes[]? | select(.start).pid) | IN([], [$TARGET])")" true
    assert_equal "$(windows 'last | .threads | map(.number) | [length, min > 5]')" '[5,true]'
}
