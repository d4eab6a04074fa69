#!/usr/bin/env bats
# A flight recorder by name or control group: which ends are deaths, and who is picked up.

load stacks

setup() {
    common_setup
    need_native
    NAME=rs$BASHPID
    cp "$(build_target restarting.c)" "$NAME"
    mkdir files
}

# start_flight OPTION...: sets $PROFILER.
start_flight() {
    background "$WALLPROF" --keep 1m -o 'files/%F-%T.json' "$@" 2>messages
    PROFILER=$PID
    eventually grep -q 'kill -USR1' messages
    after_looks 3
}

after_looks() { eventually has_switched "$PROFILER" $(($(switches_of "$PROFILER") + $1)); }
count_ends() { grep -c ') ended at ' messages || :; }
await_end() { eventually grep -q "(pid $1) ended at " messages; }
await_successor() { eventually grep -q "(pid $1) took its place" messages; }
kill_target() { kill -KILL "$TARGET" && eventually has_ended "$TARGET"; }

# Leaves the join of all files in all.json.
stop_flight() {
    after_looks 6
    kill -TERM "$PROFILER"
    finish_recording 0
    wallprof --quiet files/* -o all.json
}

pids_sampled() { jq -r '[.threads[] | select(.runs != []) | .pid] | unique | join(" ")' all.json; }
assert_sampled() { assert_has " $(pids_sampled) " " $1 "; }

make_group() {
    need_root
    local mount
    mount=$(findmnt -fno TARGET -t cgroup2) || skip "cgroup v2 is not mounted"
    GROUP=$(mktemp -d "$mount/wallprof-test.XXXXXX") || skip "cannot make a control group"
    defer eventually rmdir "$GROUP"
}

# shellcheck disable=SC2016 # for the inner shell
IN_GROUP=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"')

@test "by name, a death is told and written, and the successor is recorded" {
    local engine first
    for engine in native trace; do
        [ "$engine" = native ] || need_perf_events
        rm -f files/* reasons
        start_target "./$NAME" workers
        first=$TARGET
        start_flight -p "$NAME" --engine "$engine" --exec 'printenv WALLPROF_REASON >>reasons'
        after_looks 10
        assert_equal "$(count_ends)" 0
        kill_target
        await_end "$first"
        start_target "./$NAME"
        await_successor "$TARGET"
        eventually grep -qs death reasons
        stop_flight
        assert_equal "$(count_ends)" 1
        assert_sampled "$first"
        assert_sampled "$TARGET"
        [ "$engine" != native ] || (($(jq .metadata.unsampled all.json) > 0))
        kill_target
    done
}

@test "neither a fork that detaches nor an exec is a death, but the detached child's end is" {
    start_target "./$NAME" exec
    local other=$TARGET child
    start_target "./$NAME" detach
    start_flight -p "$NAME"
    kill -USR1 "$TARGET" "$other"
    eventually grep -q '^child' target.out
    child=$(awk '/^child/ { print $2 }' target.out)
    end_later "$child"
    eventually grep -qx sleep "/proc/$other/comm"
    after_looks 10
    kill -KILL "$other"
    after_looks 5
    kill -KILL "$child"
    await_end "$child"
    stop_flight
    assert_equal "$(count_ends)" 1
}

@test "a crash loop takes few lines, and --quiet none" {
    start_target "./$NAME"
    background "$WALLPROF" --quiet -p "$NAME" --keep 1m -o 'quiet-%T.json' 2>quiet
    local quiet=$PID
    eventually has_switched "$quiet" 10
    start_flight -p "$NAME"
    for _ in {1..7}; do
        kill_target
        after_looks 3
        start_target "./$NAME"
        after_looks 4
    done
    stop_flight
    kill -TERM "$quiet"
    assert_exit "$quiet" 0
    assert_equal "$(count_ends)" 5
    assert_equal "$(grep -c 'took its place' messages)" 5
    assert_has "$(<messages)" 'more daemon'
    assert_empty "$(grep 'ended\|took its place' quiet)"
}

@test "a control group is followed when it is made anew, and passing commands are no deaths" {
    make_group
    start_target "${IN_GROUP[@]}" "$GROUP" "./$NAME"
    local first=$TARGET
    start_flight --cgroup "$GROUP"
    "${IN_GROUP[@]}" "$GROUP" sleep 0.3
    kill_target
    await_end "$first"
    "${IN_GROUP[@]}" "$GROUP" sleep 0.3
    eventually rmdir "$GROUP"
    after_looks 3
    mkdir "$GROUP"
    start_target "${IN_GROUP[@]}" "$GROUP" "./$NAME"
    await_successor "$TARGET"
    echo "$TARGET" >"$GROUP/../cgroup.procs"
    after_looks 10
    kill_target
    stop_flight
    assert_equal "$(count_ends)" 1
    assert_sampled "$TARGET"
}

@test "in its target's control group, wallprof records neither itself nor its commands" {
    make_group
    start_target "${IN_GROUP[@]}" "$GROUP" "./$NAME"
    background "${IN_GROUP[@]}" "$GROUP" "$WALLPROF" --cgroup "$GROUP" --every 1s -o 'files/%F-%T.json' \
        --exec '(sleep 0.4 &); env -i sleep 0.4; touch ran' 2>messages
    PROFILER=$PID
    eventually test -e ran
    stop_flight
    assert_equal "$(pids_sampled)" "$TARGET"
}

@test "a successor that may not be traced is told once, and one that soon may is recorded" {
    need_root
    need_perf_events
    share_folder
    cp "$(build_target restarting.c)" "$NAME"
    mkdir -m 777 files
    local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups) refused
    start_target "${nobody[@]}" "./$NAME"
    background "${nobody[@]}" ./wallprof -p "$NAME" --keep 1m -o 'files/%F-%T.json' 2>messages
    PROFILER=$PID
    eventually grep -q 'kill -USR1' messages
    start_target "./$NAME"
    refused=$TARGET
    eventually grep -q "left out: .*$refused" messages
    # It has the name before it drops its rights, as under a supervisor.
    mkdir root && cp /bin/sh "root/$NAME"
    start_target "root/$NAME" -c 'sleep 0.3; exec "$@"' sh "${nobody[@]}" "./$NAME"
    stop_flight
    assert_equal "$(grep -c "left out: .*$refused" messages)" 1
    assert_sampled "$TARGET"
}
