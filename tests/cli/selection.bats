#!/usr/bin/env bats
# Which processes -p and --cgroup select, and what --gcore, --bundle and --via do with several.
# Every name holds the shell's pid, so that no process of anyone else's has it.

load remote_host
load live

setup() {
    common_setup
    [[ $ENGINES == *native* ]] || skip "needs the native engine"
    NAME=wp$$-nap
}

# nap NAME: starts a sleeping process of that name, and sets $PID.
nap() {
    [ -e "$1" ] || cp "$(command -v sleep)" "$1"
    background "./$1" 600
    eventually grep -qxF "${1:0:15}" "/proc/$PID/comm"
}

# family COUNT: starts a shell with so many sleeping children, and sets $TARGET and $CHILDREN.
family() {
    # shellcheck disable=SC2016 # the inner shell expands them
    start_target sh -c 'for i in $(seq "$0"); do sleep 600 & done; echo ready; wait' "$1"
    read -ra CHILDREN <"/proc/$TARGET/task/$TARGET/children" || :
    for child in "${CHILDREN[@]}"; do
        end_later "$child"
        eventually grep -qx sleep "/proc/$child/comm"
    done
}

# new_group VERSION: makes $GROUP, with the groups "a" and "a/b" below it, under $MOUNT.
new_group() {
    local filter=(-t cgroup2)
    need_root
    [ "$1" = 2 ] || filter=(-t cgroup -O pids)
    MOUNT=$(findmnt -fno TARGET "${filter[@]}") || skip "cgroup v$1 is not mounted"
    GROUP=$(mktemp -d "$MOUNT/wallprof test.XXXXXX") || skip "cannot make a control group"
    mkdir -p "$GROUP/a/b"
    defer eventually rmdir "$GROUP/a/b" "$GROUP/a" "$GROUP"
}

# nap_in FOLDER: the same as nap, in that control group.
nap_in() { nap "$NAME" && echo "$PID" >"$1/cgroup.procs"; }

sorted() { printf '%s\n' "$@" | sort -n | xargs; }
pids_in() { wallprof -i "$1" --format json | jq '.processes[].pid' | sort -n | xargs; }

# selected ARG...: the pids that a short recording has.
selected() { wallprof "$@" -n 2 --quiet -o selected.data && pids_in selected.data; }

member() { tar -xOf "$1" "$2"; }
has_namesake() { pgrep -x "$NAME" | grep -qvx "$1"; }

expect_group_and_below() {
    nap_in "$GROUP" && top=$PID
    nap_in "$GROUP/a/b" && deep=$PID
    nap "$NAME"
    assert_equal "$(selected --cgroup "$GROUP")" "$(sorted "$top" "$deep")"
    assert_equal "$(selected --cgroup "$GROUP/a/")" "$deep"
    assert_equal "$(selected --cgroup "${GROUP#"$MOUNT"}/a" -p "$PID")" "$(sorted "$deep" "$PID")"
    run -2 wallprof "$GROUP/a"
    assert_has "$output" "wallprof --cgroup '$GROUP/a'"
}

@test "pids come in a list, repeated, or as pidof prints them" {
    nap "$NAME" && one=$PID
    nap "$NAME" && two=$PID
    nap "$NAME"
    both=$(sorted "$one" "$two")
    assert_equal "$(selected -p "$one,$two")" "$both"
    assert_equal "$(selected -p "$one" -p "$two" -p "$one")" "$both"
    assert_equal "$(selected -p "$one" "$two")" "$both"
    assert_equal "$(selected -p "$one"$'\n'"$two")" "$both"
    assert_equal "$(selected "$one,$two")" "$both"
}

@test "a name selects exactly its processes, also beside a pid" {
    nap "$NAME" && one=$PID
    nap "$NAME" && two=$PID
    nap "${NAME}s"
    assert_equal "$(selected -p "$NAME")" "$(sorted "$one" "$two")"
    assert_equal "$(selected -p "$NAME,$PID,$one")" "$(sorted "$one" "$two" "$PID")"
}

@test "gdb takes a name while that has one process" {
    nap "$NAME"
    assert_equal "$(selected -p "$NAME" --engine gdb)" "$PID"
    nap "$NAME"
    run -1 wallprof -p "$NAME" --engine gdb -n 2 -o out.data
    assert_has "$output" "one process"
    [ ! -e out.data ]
}

@test "a name that the kernel cuts is told from one that begins alike" {
    nap "$NAME-with-a-long-name" && one=$PID
    nap "$NAME-with-a-long-tail"
    assert_equal "$(selected -p "$NAME-with-a-long-name")" "$one"

    mkfifo never
    printf '#!/bin/sh -e\necho ready; read -r line <never\n' >"$NAME-with-a-long-script"
    chmod +x "$NAME-with-a-long-script"
    start_target "./$NAME-with-a-long-script"
    assert_equal "$(selected -p "$NAME-with-a-long-script")" "$TARGET"
}

@test "a name that matches nothing lists near ones" {
    nap "$NAME"
    for guess in "${NAME^^}" "wp$$-npa" "wp$$-" "$NAME-daemon"; do
        run -1 wallprof -p "$guess"
        assert_has "$output" "no process is named '$guess'"
        assert_has "${output#*near names: }" "$NAME"
    done
    run -1 wallprof -p "$PWD/$NAME"
    assert_has "$output" "not a path; near names: $NAME"
    run -1 wallprof -p "./$NAME 600"
    assert_has "$output" "not a title or command line; near names: $NAME"
    run -1 wallprof -p "zzqqjjxxzzqq$$"
    assert_has "$output" "ps -e lists the names"
    run -1 wallprof -p "$NAME,zzqqjjxxzzqq$$"
}

@test "a name finds neither a zombie nor wallprof itself" {
    cp "$(command -v sleep)" "$NAME"
    background sh -c "./$NAME 0.3 & echo \$! >zombie; exec sleep 600"
    eventually test -s zombie
    eventually is_in_state "$(<zombie)" Z
    run -1 wallprof -p "$NAME"
    assert_has "$output" "no process is named"

    cp "$WALLPROF" "wp$$-self"
    run -1 "./wp$$-self" -p "wp$$-self"
    assert_has "$output" "no process is named"
}

@test "a control group of version 2 has the groups below it, and goes by its folder or its path" {
    new_group 2
    expect_group_and_below
}

@test "so does one of version 1" {
    new_group 1
    expect_group_and_below
}

@test "a threaded control group selects the processes of its threads" {
    new_group 2
    echo threaded >"$GROUP/a/b/cgroup.type" || skip "there are no threaded groups here"
    start periodic.c
    echo "$TARGET" >"$GROUP/a/cgroup.procs"
    tid_of left >"$GROUP/a/b/cgroup.threads"
    tid_of right >"$GROUP/a/b/cgroup.threads"
    nap_in "$GROUP/a"
    assert_equal "$(selected --cgroup "$GROUP/a/b")" "$TARGET"
    assert_equal "$(selected --cgroup "$GROUP")" "$(sorted "$TARGET" "$PID")"
}

@test "an empty control group, and what is none, are errors" {
    run -1 wallprof --cgroup "$PWD"
    assert_has "$output" "$PWD is not a control group"
    run -1 wallprof --cgroup .
    assert_has "$output" ". is not a control group"
    run -1 wallprof --cgroup "/no-such-$$"
    assert_has "$output" "cannot find the control group /no-such-$$"
    new_group 2
    run -1 wallprof --cgroup "$GROUP"
    assert_has "$output" "has no process to record"
    run -1 wallprof --cgroup "$GROUP/cgroup.procs"
    assert_has "$output" "is not a control group"
}

@test "--gcore writes a core for each pid, and goes on after one that fails" {
    start periodic.c
    nap "$NAME"
    wallprof -p "$PID,$TARGET" -n 2 -o out.data --gcore
    assert_equal "$(samples_in "core.$TARGET" periodic lock_both)" 2
    assert_has "$(wallprof -i "core.$PID")" nanosleep
    is_free "$TARGET" && is_free "$PID"
    rm core.*

    run -1 wallprof -p "9999999,$TARGET,$PID" -n 0 --gcore
    assert_has "$output" "process 9999999 does not exist"
    assert_equal "$(sorted core.*)" "$(sorted "core.$TARGET" "core.$PID")"
}

@test "--gcore takes a name with one process, and refuses one with several" {
    nap "$NAME" && one=$PID
    wallprof -p "$NAME" --gcore -n 0
    rm "core.$one"
    run -1 wallprof -p "$NAME" --gcore -o "core.$one"
    assert_has "$output" "the core would overwrite the profile"

    nap "$NAME"
    run -1 wallprof -p "$NAME" --gcore -n 2 -o out.data
    assert_has "$output" "2 processes are named '$NAME'"
    assert_has "$output" "-p $one,$PID"
    assert_empty "$(find . -name 'core.*' -o -name out.data)"
}

@test "--gcore leaves out descendants, and says so" {
    family 2
    run -0 wallprof -p "$TARGET" --children -n 2 -o out.data --gcore
    assert_has "$output" "--gcore leaves out descendants"
    assert_equal "$(echo core.*)" "core.$TARGET"
}

@test "a bundle has the profile of all, and the backtraces of the first and the busiest" {
    make_remote_host gdb
    family 4
    parent=$TARGET
    start many_threads.c
    PATH=$PWD/host/bin run -0 wallprof -p "$parent,$TARGET" --children -n 10 --bundle case.tar
    assert_equal "$(pids_in case.tar)" "$(sorted "$parent" "$TARGET" "${CHILDREN[@]}")"
    assert_has "$(member case.tar gdb.txt)" "process $parent"
    assert_has "$(member case.tar "gdb.$TARGET.txt")" spin
    assert_equal "$(tar -tf case.tar | grep -c '^gdb\..*txt')" 4
    assert_has "$output" "2 more processes are left out: ${CHILDREN[2]},${CHILDREN[3]}"
    assert_has "$(member case.tar summary.txt)" "in many_threads (pid $TARGET)"

    tar -xf case.tar manifest.json
    assert_equal "$(jq '.processes | length' manifest.json)" 6
    assert_equal "$(jq '.steps[].pid // empty' manifest.json | xargs)" \
        "$parent $TARGET ${CHILDREN[0]} ${CHILDREN[1]}"
    for pid in $(pids_in case.tar); do is_free "$pid"; done
}

@test "a bundle's perf and gdb go on with the processes that outlive the first" {
    need_command perf
    perf record -o probe.data -- true || skip "perf is not allowed here"
    start many_threads.c && one=$TARGET
    start many_threads.c && two=$TARGET
    start periodic.c
    record_in_background -p "$one,$two" --duration 3 --bundle case.tar
    await_samples
    kill -KILL "$TARGET"
    finish_recording 0
    tar -xf case.tar
    # perf may have seen the first while it lived.
    assert_equal "$(perf script -i perf.data -F pid | grep -vw "$TARGET" | sort -nu | xargs)" \
        "$(sorted "$one" "$two")"
    assert_equal "$(sorted gdb.*txt)" "$(sorted "gdb.$one.txt" "gdb.$two.txt")"
}

@test "a bundle leaves alone a process that has left the control group" {
    new_group 2
    make_remote_host gdb
    nap_in "$GROUP/a" && stays=$PID
    start periodic.c
    echo "$TARGET" >"$GROUP/a/cgroup.procs"
    background env PATH="$PWD/host/bin" "$WALLPROF" --cgroup "$GROUP/a" --duration 3 --bundle case.tar
    # shellcheck disable=SC2034 # the helpers use it
    PROFILER=$PID
    await_samples
    echo "$TARGET" >"$GROUP/cgroup.procs"
    finish_recording 0
    assert_equal "$(pids_in case.tar)" "$(sorted "$stays" "$TARGET")"
    assert_equal "$(tar -tf case.tar | grep '^gdb\..*txt')" gdb.txt
}

@test "a bundle of a process and its children has that one's core" {
    make_remote_host gdb
    family 1
    PATH=$PWD/host/bin run -0 wallprof -p "$TARGET" --children -n 2 --gcore --bundle case.tar
    assert_equal "$(tar -tf case.tar | grep '^core')" "core.$TARGET"
    assert_has "$output" "backtraces of $TARGET: 1 dump of all threads and bt full, from the core"
    assert_has "$(member case.tar "gdb.${CHILDREN[0]}.txt")" nanosleep
}

@test "--via finds names and children over there, and names the core by the pid there" {
    need_root
    unshare -p -f --mount-proc true || skip "cannot make namespaces"
    make_remote_host "$WALLPROF" gdb
    nap "$NAME"
    start_target unshare -p -f --kill-child --mount-proc sh -c "./$NAME 600 & echo ready; wait"
    via="nsenter -t $(xargs <"/proc/$TARGET/task/$TARGET/children") -p -m $VIA"
    eventually has_namesake "$PID"
    assert_equal "$(selected --via "$via" -p "$NAME")" 2
    assert_equal "$(selected --via "$via" -p 1 --children)" "1 2"
    wallprof --via "$via" -p "$NAME" --gcore -n 0
    assert_has "$(eu-readelf -h core.2)" CORE

    run -1 wallprof --via "$via" -p "${NAME}s" -o out.data
    assert_has "$output" "near names: $NAME"
    remote_host_is_clean
}

@test "--via records a control group without its own processes there" {
    new_group 2
    make_remote_host "$WALLPROF"
    nap_in "$GROUP/a/b"
    printf '#!/bin/sh\necho $$ >"%s/a/b/cgroup.procs"; exec "$@"\n' "$GROUP" >enter
    chmod +x enter
    assert_equal "$(selected --via "exec ./enter $VIA" --cgroup "${GROUP#"$MOUNT"}")" "$PID"
}

@test "--live shows several processes, and saves them under the first one's pid" {
    nap "$NAME" && one=$PID
    nap "$NAME"
    live -p "$NAME"
    eventually live_shows "$NAME ×2"
    quit_live
    assert_equal "$(pids_in "wallprof-$one.data")" "$(sorted "$one" "$PID")"
}
