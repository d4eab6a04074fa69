#!/usr/bin/env bats
# CPU pressure: quotas of control groups, the CPUs allowed, and the machine's load.
# shellcheck disable=SC2016 # inner shells and jq expand them

load recording

SPIN='while :; do :; done'

# $GROUP is the folder for a new control group, and $NAME its path within the hierarchy.
setup() {
    common_setup
    TOP=$(findmnt -rn -t cgroup -O cpu -o TARGET | head -1)
    [ -n "$TOP" ] || TOP=$(findmnt -rn -t cgroup2 -o TARGET | head -1)
    NAME=/wallprof-test-$$
    GROUP=$TOP$NAME
}

remove_group() { [ ! -d "$1" ] || rmdir "$1" 2>/dev/null; }

# make_group FOLDER [QUOTA]: in microseconds of each 20,000.
make_group() {
    need_root
    [ -n "$TOP" ] || skip "no control groups are mounted"
    mkdir "$1" 2>/dev/null || skip "cannot make a control group"
    defer eventually remove_group "$1"
    if [ -e "$1/cpu.cfs_quota_us" ]; then
        echo 20000 >"$1/cpu.cfs_period_us"
        echo "${2:--1}" >"$1/cpu.cfs_quota_us"
    elif [ -n "${2-}" ]; then
        [ -e "$1/cpu.max" ] || skip "new control groups have no cpu controller"
        echo "$2 20000" >"$1/cpu.max"
    fi
}

throttles_of() { awk '$1 == "nr_throttled" { print $2 }' "$1/cpu.stat"; }
has_throttled() { (($(throttles_of "$1") >= $2)); }
await_throttles() { eventually has_throttled "$1" $(($(throttles_of "$1") + $2)); }

spin_in() {
    start_target sh -c 'echo $$ >"$0/cgroup.procs"; echo ready; '"$SPIN" "$1"
}

# process KEY: of the first process in out.data.
process() { wallprof -i out.data --format json | jq -r ".processes[0].$1"; }
info() { wallprof -i out.data --info; }

@test "every engine records the quota, and only the periods of the recording" {
    make_group "$GROUP" 1000
    spin_in "$GROUP"
    await_throttles "$GROUP" 5
    local engine before
    for engine in $ENGINES trace; do
        [ "$engine" != trace ] || need_perf_events
        before=$(throttles_of "$GROUP")
        wallprof -p "$TARGET" --engine "$engine" --duration 0.5 -o out.data
        assert_between "$(process throttled_periods)" 1 $(($(throttles_of "$GROUP") - before))
        assert_between "$(process periods)" "$(process throttled_periods)" 1000
        assert_has "$(info)" "Quota:    0.05 CPU for $NAME, throttled in $(process throttled_periods) of"
    done
}

@test "--why names the quota" {
    make_group "$GROUP" 1000
    spin_in "$GROUP"
    run -0 wallprof -p "$TARGET" --engine native --duration 1 --why
    assert_has "$output" "a quota of 0.05 CPU, throttled in "
}

@test "the quota is that of the ancestor that throttles, also in a cgroup namespace" {
    make_group "$GROUP" 1000
    make_group "$GROUP/inner"
    unshare --cgroup true || skip "cannot make a cgroup namespace"
    start_target sh -c 'echo $$ >"$0/cgroup.procs"; exec unshare --cgroup sh -c "echo ready; $1"' \
        "$GROUP/inner" "$SPIN"
    wallprof -p "$TARGET" --engine native --duration 0.5 -o out.data
    assert_equal "$(process cgroup) $(process quota) $(process period)" "$NAME 1000 20000"
    assert_between "$(process throttled_periods)" 1 1000
}

@test "inside a container, the quota is that of its top group" {
    make_group "$GROUP" 10000
    unshare --cgroup --mount true || skip "cannot make a cgroup namespace"
    spin_in "$GROUP"
    mkdir own
    sh -ec 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$GROUP" unshare --cgroup --mount sh -ec \
        'mount -t "$(findmnt -no FSTYPE "$0")" -o "$(findmnt -no FS-OPTIONS "$0")" none own
        exec "$@"' "$TOP" "$WALLPROF" -p "$TARGET" --engine native -n 3 -o out.data
    assert_equal "$(process cgroup) $(process quota)" "/ 10000"
}

@test "a process that is moved keeps the quota that throttled it, though the group is gone" {
    make_group "$GROUP" 1000
    make_group "$GROUP-other"
    spin_in "$GROUP-other"
    record_in_background --engine native -n 100000 -o out.data
    await_samples
    echo "$TARGET" >"$GROUP/cgroup.procs"
    await_throttles "$GROUP" 40
    await_samples
    echo "$TARGET" >"$GROUP-other/cgroup.procs"
    eventually remove_group "$GROUP"
    kill -INT "$PROFILER"
    finish_recording 0
    assert_equal "$(process cgroup) $(process quota)" "$NAME 1000"
    assert_between "$(process throttled_periods)" 1 10000
}

@test "a command's children, which start and end meanwhile, share one line" {
    make_group "$GROUP" 4000
    wallprof --engine native -o out.data -- sh -c 'echo $$ >"$0/cgroup.procs"
        for i in 1 2; do sh -c "trap exit ALRM; (sleep 0.5; kill -ALRM \$\$) & $1"; done' "$GROUP" "$SPIN"
    assert_equal "$(info | grep -c '^Quota:')" 1
    assert_between "$(info | sed -n "s|^Quota: *0.2 CPU for $NAME (\([0-9]*\) processes).*|\1|p")" 3 7
    assert_between "$(process throttled_periods)" 1 1000
}

@test "a process with no quota has none, but has its CPUs and the machine's load" {
    make_group "$GROUP"
    spin_in "$GROUP"
    taskset -acp "$(allowed_cpu)" "$TARGET" >/dev/null
    wallprof -p "$TARGET" --engine native --duration 0.5 -o out.data
    assert_lacks "$(info)" " for $NAME"
    assert_has "$(info)" $'\nAllowed:  1 CPU\n'
    local cpus
    cpus=$(getconf _NPROCESSORS_ONLN)
    assert_between "$(info | sed -n "s/^CPUs: *$cpus online, \([0-9]*\)% busy.*/\1/p")" $((50 / cpus)) 100
}

@test "the CPUs allowed are those of all threads together" {
    (($(nproc) > 1)) || skip "needs two CPUs"
    need_command python3
    start_target python3 -c 'import os, threading, time
threading.Thread(target=time.sleep, args=(300,)).start()
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
print("ready", flush=True)'
    wallprof -p "$TARGET" --engine native -n 2 -o out.data
    assert_equal "$(process cpus_allowed)" "$(nproc)"
}

@test "a merge adds up the periods of one quota, and drops what its inputs do not share" {
    make_group "$GROUP" 1000
    spin_in "$GROUP"
    wallprof -p "$TARGET" --engine native --duration 0.3 -o one.json
    local periods later='.metadata.started += 60000000'
    periods=$(jq '.processes[0].periods' one.json)
    jq "$later" one.json >later.json
    jq "$later | .processes[0].quota = 2000" one.json >raised.json

    wallprof -i one.json -i later.json -o out.data
    assert_equal "$(process periods)" $((2 * periods))
    assert_lacks "$(info)" "CPUs:"
    wallprof -i one.json -i one.json -o out.data
    assert_equal "$(process periods)" "$periods"
    wallprof -i one.json -i raised.json -o out.data
    assert_lacks "$(info)" "Quota:"
    assert_has "$(info)" "Allowed:"
}
