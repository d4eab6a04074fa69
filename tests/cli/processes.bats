#!/usr/bin/env bats
# Several processes: --children, lists, names and control groups, with the native and trace engines.

load recording

setup() {
    common_setup
    [ "$ENGINES" != gdb ] || skip "needs the native engine"
    BOTH=native
    trace_probe | grep -qE 'trace engine (may not|needs)' || BOTH+=' trace'
    FAMILY=$(build_target family.c)
}

json() { wallprof -i out.data --format json | jq -r "$@"; }
pids() { json '[.processes[].pid] | sort | join(" ")'; }
sorted() { printf '%s\n' "$@" | sort -n | xargs; }
child_of() { pgrep -P "$1"; }

# waits_of PID: the functions of family.c in which that process has samples.
waits_of() {
    wallprof -i out.data --format json |
        jq --argjson pid "$1" '.threads |= map(select(.pid == $pid))' |
        wallprof -i - --format folded | grep -oE '[a-z]+_waits' | sort -u | xargs
}

# record ARG...: starts a recording that goes on until finish.
record() {
    background "$WALLPROF" --duration 100 -o out.data "$@" 2>messages
    PROFILER=$PID
    eventually has_switched "$PROFILER" 40
}

finish() {
    await_samples
    kill -TERM "$PROFILER"
    finish_recording 0
}

has_daemon() { [ -s daemon.pid ]; }

# own_name: copies the program to a name that no other process has, and sets $NAME.
own_name() {
    NAME=fam$BASHPID$((RANDOM % 100))
    cp "$FAMILY" "$NAME"
}

# own_group: makes a control group with one below it, and sets $GROUP.
own_group() {
    local root
    need_root
    root=$(findmnt -nt cgroup2 -o TARGET | head -1)
    GROUP=$root/wallprof-test.$BASHPID
    [ -n "$root" ] || skip "no control groups of version 2 are mounted"
    mkdir "$GROUP" "$GROUP/inner" || skip "cannot make a control group"
    defer within 10 rmdir "$GROUP"
    defer within 10 rmdir "$GROUP/inner"
}

@test "--children records the descendants, with their parents and titles" {
    start_target "$FAMILY" tree
    local child grandchild
    child=$(child_of "$TARGET") grandchild=$(child_of "$child")
    for engine in '' ${BOTH#native}; do
        run -0 wallprof -p "$TARGET" --children ${engine:+--engine "$engine"} -n 30 -o out.data
        assert_has "$output" "3 threads of 3 processes"
        assert_lacks "$output" "left out"
        assert_equal "$(json .metadata.engine)" "${engine:-native}"
        assert_equal "$(waits_of "$TARGET") $(waits_of "$child") $(waits_of "$grandchild")" \
            "parent_waits child_waits grandchild_waits"
        assert_equal "$(json '.processes[1:][] | "\(.parent) \(.name) \(.title) \(.retitled)"')" \
            "$TARGET family family: keeper true"$'\n'"$child grandchild $FAMILY tree null"
    done
}

@test "a child that is born, calls exec and dies meanwhile has its own life" {
    for engine in $BOTH; do
        start_target "$FAMILY" titles
        record -p "$TARGET" --children --engine "$engine"
        kill -USR1 "$TARGET"
        eventually pgrep -P "$TARGET" -f 'family leaf$'
        local leaf
        leaf=$(pgrep -P "$TARGET" -f 'family leaf$')
        await_samples
        kill "$leaf"
        finish
        assert_has "$(waits_of "$leaf")" leaf_waits
        assert_equal "$(json ".metadata.duration as \$all | .processes[] | select(.pid == $leaf) |
            \"\\(.title) \\(0 < .start and .start < .end and .end < \$all)\"")" "$FAMILY leaf true"
    done
}

@test "a process is called by the title that it showed longest, and its others are kept" {
    start_target "$FAMILY" titles
    for engine in $BOTH; do
        wallprof -p "$TARGET" --children --engine "$engine" --duration 2 -o out.data
        assert_equal "$(json '.processes[1].title')" "family: long"
        assert_has "$(wallprof -i out.data --info)" "family: brief"
    done
}

@test "a daemon is followed though its parent was never seen" {
    need_root
    need_perf_events
    for engine in $BOTH; do
        rm -f daemon.pid
        start_target "$FAMILY" tree
        record -p "$TARGET" --children --engine "$engine"
        kill -USR2 "$TARGET"
        eventually has_daemon
        end_later "$(<daemon.pid)"
        await_samples
        kill "$TARGET"
        finish
        assert_equal "$(waits_of "$(<daemon.pid)")" "daemon_waits parent_waits"
    done
}

@test "a command's daemon is recorded, and the user is told how to follow it" {
    for how in $BOTH confined; do
        [ "$how" != confined ] || with_ptrace_alone
        run -0 wallprof --engine "${how/confined/native}" -o out.data -- "$FAMILY" detach
        local daemon
        daemon=$(<daemon.pid)
        end_later "$daemon"
        assert_has "$output" "left 1 process running (daemon); wallprof -p $daemon --children"
        assert_equal "$(waits_of "$daemon")" daemon_waits
        is_free "$daemon"
    done
}

@test "it is told of the daemon also where children are left out" {
    need_root
    need_perf_events
    run -0 wallprof --no-children -o out.data -- "$FAMILY" detach
    end_later "$(<daemon.pid)"
    assert_has "$output" "left 1 process running (daemon); wallprof -p $(<daemon.pid) --children"
}

@test "each of many brief children has a name" {
    for engine in $BOTH; do
        wallprof --engine "$engine" -o out.data -- bash -c 'for i in {1..500}; do /bin/true; done'
        assert_equal "$(json '[.processes[].name] - ["bash", "true"] | length')" 0
    done
    [ "$engine" != trace ] ||
        assert_between "$(json '[.processes[] | select(.name == "true")] | length')" 450 500
}

@test "a command's stopped orphan gets its SIGHUP, as it would without wallprof" {
    need_command perl
    # shellcheck disable=SC2016 # perl
    local script='if (!($job = fork)) { setpgrp; alarm 60; kill STOP, $$; exit } waitpid $job, 2'
    for how in plain confined; do
        [ "$how" = plain ] || with_ptrace_alone
        # shellcheck disable=SC2016 # for the inner shell
        run -0 timeout 30 "$WALLPROF" -o out.data -- sh -c 'perl -e "$0" | cat' "$script"
    done
}

# bats test_tags=alone
@test "children that live under a millisecond keep their share of the time" {
    # shellcheck disable=SC2016 # for the inner shell
    run -0 wallprof -s 2ms -o out.data -- sh -c 'for i in $(seq 3000); do /bin/true; done'
    assert_has "$output" "the process ended before its stack could be taken"
    # Whenever the shell waits, it has a child.
    # shellcheck disable=SC2016 # for jq
    assert_between "$(json '. as $p | def sum(filter): [filter | .[1]] | add;
        sum(.threads[1:][].runs[]) /
        sum(.threads[0].runs[] | select($p.activities[.[0] - 1].state | IN("sleeping", "disk")))')" 0.7 2
}

# bats test_tags=alone
@test "a trace bounds its cost though the busy processes keep changing" {
    need_root
    need_perf_events
    run -0 wallprof --engine trace -o out.data -- taskset -c "$(allowed_cpu)" "$FAMILY" switch
    assert_has "$output" "some threads switched too often to follow"
    assert_equal "$(json '.processes | length')" 41
}

@test "a long interval delays neither a command's end nor the times of its children" {
    for engine in $BOTH; do
        wallprof --engine "$engine" -s 50 -o out.data -- sh -c 'sleep 1; sleep 1; sleep 1'
        assert_between "$(json .metadata.duration)" 3e6 2e7
        assert_between "$(json '.processes[2] | .end - .start')" 0.5e6 1.9e6
    done
}

@test "--wakers names a child that wakes its parent by ending" {
    need_root
    need_perf_events
    run wallprof --engine trace --wakers -o out.data -- sh -c 'sleep 0.3; :'
    [[ $output != *tracepoints* ]] || skip "needs tracefs"
    assert_has "$(wallprof -i out.data --wakers --format folded)" ";--;[exit];sleep "
}

@test "a command uses native and follows its children, unless gdb is asked for" {
    run -0 wallprof -o out.data -- sh -c 'sleep 0.5 | cat; :'
    assert_equal "$(json '[.metadata.engine, (.processes[].name)] | sort | join(" ")')" "cat native sh sleep"
    for option in --no-children --engine=gdb --max-pause=50; do
        run -0 wallprof "$option" -o out.data -- sh -c 'sleep 2 | cat; :'
        assert_has "$output" "2 child processes were left out; --children"
        assert_equal "$(json '.processes | length')" 1
        assert_equal "$(json .metadata.engine)" "$([ $option = --no-children ] && echo native || echo gdb)"
    done
}

@test "a recording that leaves children out says so" {
    start_target "$FAMILY" tree
    for engine in gdb $BOTH; do
        run -0 wallprof -p "$TARGET" --engine "$engine" -n 3 -o out.data
        assert_has "$output" "wallprof: 2 child processes were left out; --children"
        assert_equal "$(pids)" "$TARGET"
    done
    run -0 wallprof -p "$TARGET,$(child_of "$TARGET")" -n 3 -o out.data
    assert_has "$output" "1 child process was left out"
}

@test "so does one of a pod's pause process" {
    need_root
    unshare --net --pid --fork true || skip "cannot make namespaces"
    cp "$FAMILY" pause
    local pause
    start_target unshare --pid --fork --kill-child unshare --net ./pause leaf
    pause=$(child_of "$TARGET")
    start_target nsenter --net="/proc/$pause/ns/net" "$FAMILY" tree
    run -0 wallprof -p "$pause" --engine native -n 3 -o out.data
    assert_has "$output" "3 other processes there were left out (family); wallprof -p $TARGET --children"
}

@test "a list is recorded until its last process ends, and a missing one is listed" {
    for engine in $BOTH; do
        start_target "$FAMILY" leaf
        local first=$TARGET gone
        gone=$(sh -c 'echo $$')
        start_target "$FAMILY" leaf
        record -p "$gone,$first" -p "$TARGET" --engine "$engine"
        kill "$first"
        await_samples
        kill "$TARGET"
        finish_recording 0
        assert_has "$(<messages)" "all processes ended"
        assert_has "$(<messages)" "left out: cannot attach to $gone: no such process"
        assert_equal "$(pids)" "$(sorted "$first" "$TARGET")"
        assert_equal "$(json '.processes[0].end < .processes[1].end')" true
    done
}

@test "a name takes in later processes of that name, and drops one that becomes another program" {
    own_name
    for engine in $BOTH; do
        start_target "./$NAME" leaf
        local first=$TARGET
        mkfifo "go.$engine"
        # shellcheck disable=SC2016 # for the inner shell
        background sh -c 'read -r _ <"$1"; exec "$0" leaf' "./$NAME" "go.$engine" >/dev/null
        local renamed=$PID
        mkdir -p shell && cp /bin/sh "shell/$NAME"
        mkfifo "leave.$engine"
        # shellcheck disable=SC2016
        background "shell/$NAME" -c 'read -r _ <"$1"; exec "$0" leaf' "$FAMILY" "leave.$engine" >/dev/null
        local leaver=$PID
        record -p "$NAME" --engine "$engine"
        echo >"go.$engine"
        echo >"leave.$engine"
        start_target "./$NAME" leaf
        sleep 3
        finish
        assert_equal "$(pids)" "$(sorted "$first" "$renamed" "$leaver" "$TARGET")"
        assert_equal "$(waits_of "$renamed") $(waits_of "$TARGET")" "leaf_waits leaf_waits"
        assert_equal "$(json ".metadata.duration as \$all | .processes[] | select(.pid == $leaver) |
            .name == \"$NAME\" and .end > 0 and \$all - .end > 2e6")" true
        kill "$first" "$renamed" "$TARGET"
        eventually has_ended "$first"
        eventually has_ended "$renamed"
        eventually has_ended "$TARGET"
    done
}

@test "--cgroup follows who is in the group and below it, but not wallprof" {
    own_group
    for engine in $BOTH; do
        start_target "$FAMILY" leaf
        local leaver=$TARGET outsider leaf
        start_target "$FAMILY" leaf
        outsider=$TARGET
        start_target "$FAMILY" none
        echo "$leaver" >"$GROUP/cgroup.procs"
        echo "$TARGET" >"$GROUP/inner/cgroup.procs"
        record --cgroup "$GROUP" --engine "$engine"
        echo "$PROFILER" >"$GROUP/cgroup.procs"
        echo "$leaver" >"${GROUP%/*}/cgroup.procs"
        kill -USR1 "$TARGET"
        eventually pgrep -P "$TARGET"
        leaf=$(child_of "$TARGET")
        await_samples
        finish
        assert_equal "$(pids)" "$(sorted "$leaver" "$TARGET" "$leaf")"
        assert_has "$(waits_of "$leaf")" leaf_waits
        assert_equal "$(json '[.processes[] | select(.end) | .pid] | join(" ")')" "$leaver"
        kill "$TARGET" "$leaver" "$outsider"
        eventually has_ended "$leaf"
    done
}

@test "wallprof is not among the children of the shell that runs it" {
    for how in $BOTH confined; do
        [ "$how" != confined ] || with_ptrace_alone
        # shellcheck disable=SC2016 # for the inner shell
        sh -c '"$0" -p $$ --children --engine "$1" -n 30 -o out.data; :' \
            "$WALLPROF" "${how/confined/native}"
        assert_equal "$(json '[.processes[].name] | join(" ")')" sh
    done
}

@test "a pid that is used again is another process, and is sampled only if it was asked for" {
    need_root
    unshare --pid --fork --mount-proc sh -c 'echo 99 >/proc/sys/kernel/ns_last_pid' ||
        skip "cannot choose pids"
    cat >scene <<'END'
next() { echo $(($1 - 1)) >/proc/sys/kernel/ns_last_pid; }
mkfifo wake
next 50
sh -c 'echo 99 >/proc/sys/kernel/ns_last_pid; sleep 60 & wait
    read -r _ <wake; echo 99 >/proc/sys/kernel/ns_last_pid; tail -f /dev/null & wait' &
until [ -e /proc/100 ]; do :; done
next 200
"$1" -p 50 --children --engine "$2" --duration 100 -o out.data &
profiler=$!
sleep 2
kill 100
while [ -e /proc/100 ]; do :; done
next 100
"$3" tree >/dev/null &
sleep 1
kill 100
wait 100
echo >wake
until [ -e /proc/100 ]; do :; done
sleep 1
kill "$profiler"
wait "$profiler"
END
    for engine in $BOTH; do
        rm -f wake
        checked unshare --pid --fork --mount-proc sh scene "$WALLPROF" "$engine" "$FAMILY"
        assert_equal "$(json '[.processes[] | "\(.pid) \(.name)"] | join(", ")')" \
            "50 sh, 100 sleep, 100 tail"
        assert_no_line _waits <(wallprof -i out.data --format folded)
    done
}

# setuid_copy PROGRAM: into the shared folder, as ./raised.
setuid_copy() {
    need_root
    share_folder
    install -m 4755 "$(command -v id)" raised
    [ "$(as_nobody ./raised -u)" = 0 ] || skip "setuid programs do not work here"
    install -m 4755 "$(command -v "$1")" raised
}

@test "a process that cannot be traced is listed with the reason, and the rest goes on" {
    setuid_copy sleep
    run -0 as_nobody ./wallprof -o out.data -- \
        sh -c './raised 0.5; sh -c "sleep 0.5; exec ./raised 0.5"; sleep 0.5; :'
    assert_equal "$(grep -c 'left out: cannot attach to .* (raised): it belongs to another user' <<<"$output")" 2
    assert_equal "$(json '[.processes[] | select(.name == "sleep")] | length')" 2
    assert_lacks "$output" "stack cut"
    [ "$BOTH" != native ] || return 0
    run -0 as_nobody --inh-caps +perfmon --ambient-caps +perfmon ./wallprof --engine trace -o out.data -- \
        sh -c 'sleep 0.2; ./raised 0.5; :'
    assert_has "$output" "(raised): it belongs to another user"
}

@test "a 32-bit child is listed, and a 32-bit command goes to gdb" {
    need_x86_64
    # shellcheck disable=SC2016 # assembly: nanosleep for a second, and exit
    echo '.globl _start; _start: push $0; push $1; mov %esp, %ebx; xor %ecx, %ecx; mov $162, %eax
        int $0x80; mov $1, %eax; xor %ebx, %ebx; int $0x80' >old.s
    as --32 -o old.o old.s
    ld -m elf_i386 -o old old.o
    ./old || skip "this kernel runs no 32-bit programs"
    for engine in $BOTH; do
        run -0 wallprof --engine "$engine" -o out.data -- sh -c './old & sh -c "sleep 0.3; exec ./old"; wait'
        assert_equal "$(grep -c 'left out: .* it is a 32-bit program' <<<"$output")" 2
    done
    run -0 wallprof -o out.data -- ./old
    assert_equal "$(json .metadata.engine)" gdb
}

@test "a stop never costs a new process the rights of its setuid program" {
    setuid_copy id
    # shellcheck disable=SC2016 # for the inner shell
    as_nobody ./wallprof -s 0.0005 -o out.data -- \
        sh -c 'for i in $(seq 1500); do env ./raised -u; done' >uids
    assert_equal "$(sort uids | uniq -c | xargs)" "1500 0"
    # shellcheck disable=SC2016
    as_nobody ./wallprof -s 0.0005 -o out.data -- bash -c 'for i in {1..80}; do
        (for ((j = 0; j < 3000; j++)); do :; done; exec ./raised -u); done' >uids
    assert_equal "$(sort uids | uniq -c | xargs)" "80 0"
    for _ in {1..40}; do
        assert_equal "$(as_nobody ./wallprof -s 0.0005 -o out.data -- env env ./raised -u 2>messages)" 0
    done
}

@test "where a stop does cost a program those rights, a note says so" {
    need_x86_64
    need_command perl
    setuid_copy id
    # shellcheck disable=SC2016 # perl
    as_nobody ./wallprof -s 0.0005 -o out.data -- perl -e 'for (1..100) {
        if (!fork) { 1 for 1..1e6; exec "./raised", "-u" } wait }' >uids 2>messages
    grep -qx 65534 uids || skip "no stop has met an exec"
    assert_has "$(<messages)" "setuid or setgid program, which therefore ran without its rights"
}

@test "-m and -x match what a process is called" {
    start_target "$FAMILY" tree
    for engine in $BOTH; do
        wallprof -p "$TARGET" --children --engine "$engine" -m keeper -n 20 -o out.data
        assert_equal "$(wallprof -i out.data --format folded | grep -o '[a-z]*_waits' | sort -u)" child_waits
        wallprof -p "$TARGET" --children --engine "$engine" -x keeper,tree -n 20 -o out.data
        assert_equal "$(wallprof -i out.data --format folded | grep -o '[a-z]*_waits' | sort -u | xargs)" \
            "grandchild_waits parent_waits"
    done
}

@test "each process has the CPU time that it used meanwhile" {
    # shellcheck disable=SC2016 # for the inner shell
    wallprof -o out.data -- bash -c 'sleep 1 &
        (while read -r ran _ </proc/self/schedstat && ((ran < 10 ** 9)); do :; done); wait'
    assert_between "$(json '[.processes[].cpu_time // 0] | max')" 900000 1200000
    assert_between "$(json '.processes[] | select(.name == "sleep") | .cpu_time // 0')" 0 100000
    wallprof -s 20ms -o out.data -- bash -c 'for i in {1..60}; do timeout 0.04 yes >/dev/null; done; :'
    assert_equal "$(json '[.processes[] | select(.end and .end - (.start // 0) < (.cpu_time // 0))] | length')" 0
}

@test "a process-shared mutex names its holder in another process, and a private one does not" {
    start_target "$FAMILY" locks
    wallprof -p "$TARGET" --children -n 10 -o out.data
    local holder waiter
    holder=$(pgrep -P "$TARGET" -x holder)
    # shellcheck disable=SC2016 # for jq
    json '. as $p | .threads[] | . as $thread | $p.activities[.runs[-1][0] - 1] | select(.holder) |
        "\($thread.name) \($thread.pid) \(.holder) \($p.frames[$p.stacks[.lock - 1][1] - 1].name)"' >waits
    for waiter in $(pgrep -P "$TARGET" -x waiter); do
        assert_has "$(<waits)" "waiter $waiter $holder $PWD/locks+0x"
        assert_has "$(<waits)" "private $waiter $waiter private_lock"
    done
    assert_equal "$(awk '$1 == "waiter" { print $4 }' waits | sort -u | wc -l)" 1
}

@test "a shared mutex stays one lock while it changes hands" {
    start_target "$FAMILY" contend
    wallprof -p "$TARGET" --children -s 0.0005 --duration 3 -o out.data
    # shellcheck disable=SC2016 # for jq
    assert_equal "$(json '. as $p | [.activities[].lock // empty | $p.frames[$p.stacks[. - 1][1] - 1].name] |
        unique | map(sub("[+].*"; "")) | join(" ")')" "$PWD/locks"
}

@test "a deadlock between processes is reported, also in another PID namespace" {
    start_target "$FAMILY" deadlock
    run -0 wallprof -p "$TARGET" --children -n 20 -o out.data
    assert_has "$output" "DEADLOCK: "
    unshare --pid --fork true || return 0
    rm locks
    start_target unshare --pid --fork --kill-child "$FAMILY" deadlock
    run -0 wallprof -p "$TARGET" --children -n 20 -o out.data
    assert_has "$output" "DEADLOCK: "
}

@test "with few descriptors, the processes that do not fit are listed" {
    # shellcheck disable=SC2016 # for the inner shell
    start_target bash -c 'for i in {1..90}; do setpriv --pdeathsig KILL sleep 100 & done; sleep 1; echo ready; wait'
    run -0 prlimit --nofile=128 "$WALLPROF" -p "$TARGET" --children -n 20 -o out.data
    [[ $output == *"left out: cannot attach to "+([0-9])": the limit of 128 open files"* ]]
    assert_has "$output" "more processes that could not be traced"
    assert_equal "$(json '[.threads[] | [.runs[][1]] | add] | unique | join(" ")')" 20
}
