#!/usr/bin/env bats
# The commands of docs/fleet.md, the systemd unit and the DaemonSet, with a receiver on loopback.
# shellcheck disable=SC2016,SC2030,SC2031 # other shells expand these; each test has its own variables

load recording

GUIDE=$TESTS/../docs/fleet.md
UNIT=$TESTS/../packaging/systemd/wallprof@.service
DAEMONSET=$TESTS/../packaging/kubernetes/daemonset.yaml

setup() {
    common_setup
    [[ $ENGINES == *native* ]] || skip "needs the native engine"
    need_command curl
    need_command jq
    need_command python3
    export SERVICE=wp$$-fleet no_proxy='*'
    mkdir bin
    PATH=$PWD/bin:$PATH
    # The last of an option counts, so that a window need not take a minute.
    printf '#!/bin/sh\nexec "%s" "$@" $FASTER\n' "$WALLPROF" >bin/wallprof
    chmod +x bin/wallprof
    export FASTER='--every 1s'
}

start_receiver() {
    background python3 "$TESTS/targets/pyroscope.py" >received
    eventually grep -q '^ready' received
    export PYROSCOPE_URL
    PYROSCOPE_URL=http://127.0.0.1:$(cut -d' ' -f2 received)
}

# start_service [COMMAND...]: four threads, of which one spins, in a process named $SERVICE.
start_service() {
    cp "$(build_target many_threads.c)" "$SERVICE"
    start_target "$@" "./$SERVICE" 2
}

has_received() { (($(wc -l <received) > $1)) || has_ended "$PROFILER"; }
received() { tail -n +2 received | jq -src "$@"; }

# guide_block HEADING LANGUAGE: the first such block of code in that section.
guide_block() {
    awk -v heading="## $1" -v fence='```'"$2" '/^## / { here = $0 == heading }
        inside && /^```/ { exit } inside { print } here && $0 == fence { inside = 1 }' "$GUIDE"
}

# stop_after COUNT: ends $PROFILER once so many requests have come. Each file must have been taken.
stop_after() {
    eventually has_received "$1"
    kill -TERM "$PROFILER"
    finish_recording 0
    assert_empty "$(received '.[].error // empty')"
    assert_lacks "$(<messages)" '--exec'
    assert_equal "$(received length)" "$(grep -c '^wallprof: wrote ' messages)"
}

@test "the guide's command sends each window to Pyroscope, with its times and labels" {
    start_receiver
    start_service
    background sh -c "exec $(guide_block Pyroscope sh)" 2>messages
    PROFILER=$PID
    stop_after 2
    assert_equal "$(received 'map(.labels) | unique')" \
        "[{\"host\":\"$HOSTNAME\",\"service_name\":\"$SERVICE\"}]"
    assert_equal "$(received 'map(.types) | unique[]')" \
        '["wall:samples:count:wall:nanoseconds","wall:wall:nanoseconds:wall:nanoseconds"]'
    assert_equal "$(received 'all(.from == (.started | floor))')" true
    assert_between "$(received 'map(.started + .duration - .until) | max')" 0 1.001
    assert_equal "$(received '[.[].series[] | keys[]] | unique | join(" ")')" \
        'host process service_name state syscall thread'
    # Two of the four threads doze all the time.
    assert_between "$(received '(map(.functions.doze) | add) / (map(.seconds) | add)')" 0.45 0.55
    assert_between "$(received '(map(.seconds) | add) / (map(.duration) | add)')" 3 4.5
}

@test "the receiver refuses what Pyroscope would" {
    start_receiver
    send() { curl -fsS -H 'Content-Type: a/b' --data-binary "@$1" "$PYROSCOPE_URL/ingest?$2"; }
    wallprof -i "$DATA/format/version-1.data" -o old.pb.gz
    wallprof -i "$DATA/format/version-1.data" --format json |
        sed "s/\(\"started\": *\)[0-9]*/\1$(date +%s)000000/" | wallprof -i - -o new.pb.gz
    send new.pb.gz 'format=pprof&from=1&until=2&name=a'
    run -22 send old.pb.gz 'format=pprof&from=1&until=2&name=a'
    run -22 send new.pb.gz 'format=pprof&from=1&until=2&name=a+b'
    run -22 send new.pb.gz 'format=pprof&name=a'
    assert_equal "$(received 'map(.error // "ok" | sub(".*Error"; "")) | join("")')" \
        "ok('reject_older_than, reject_newer_than')('name')('from')"
}

@test "systemd-analyze finds no fault in the unit" {
    need_command systemd-analyze
    # It only warns of an unknown key or a bad value. Other units of this machine may have those.
    run -0 systemd-analyze verify --man=no "$UNIT"
    assert_empty "$(grep wallprof <<<"$output" || :)"
}

# A service of another user, in a control group that a stand-in for systemctl knows of.
start_in_group() {
    need_root
    need_perf_events
    local mount group
    mount=$(findmnt -fno TARGET -t cgroup2) || skip "cgroup v2 is not mounted"
    group=$(mktemp -d "$mount/wallprof-test.XXXXXX") || skip "cannot make a control group"
    defer eventually rmdir "$group"
    start_service setpriv --reuid 65534 --regid 65534 --clear-groups
    echo "$TARGET" >"$group/cgroup.procs"
    printf '#!/bin/sh\n[ "$*" != "%s" ] || echo "%s"\n' \
        'show --value --property=ControlGroup -- db@0.service' "${group#"$mount"}" >bin/systemctl
    chmod +x bin/systemctl
}

RUN_UNIT=(python3 "$TESTS/targets/run_unit.py" "$UNIT")

@test "with its capabilities the unit records another user's service, and a reload writes a file" {
    start_in_group
    export FASTER='--on-stall 1h' # a busy machine may stall it
    run ! "${RUN_UNIT[@]}" absent "$PWD" ExecStart
    assert_has "$output" "absent.service: "
    assert_has "$output" "is not running"

    background "${RUN_UNIT[@]}" db@0 "$PWD" ExecStart 2>messages
    PROFILER=$PID
    eventually grep -q 'recording process' messages
    await_samples
    MAINPID=$PROFILER "${RUN_UNIT[@]}" db@0 "$PWD" ExecReload
    eventually grep -q 'wrote ' messages
    kill -TERM "$PROFILER"
    finish_recording 0
    files=(wallprof/db@0/20??-??-??-??:??:??*.data)
    assert_equal "${#files[@]}" 2
    assert_between "$(samples_in "${files[0]}" spinner spin)" 1 1e6
    assert_has "$(wallprof -i "${files[0]}" --info)" 'with no stops'
}

@test "a reload while the unit starts does not end it" {
    start_in_group
    sed -i '1a kill -USR1 $PPID' bin/systemctl
    FASTER='-n 1' run -0 "${RUN_UNIT[@]}" db@0 "$PWD" ExecStart
    assert_has "$output" 'wrote '
}

@test "the unit's start deletes only old files of its own" {
    need_root
    mkdir -p wallprof/db/2020-01-01-folder
    touch -d '9 days ago' wallprof/db/{2020-01-01-{10:00:00.data,folder/2020-01-01-x},renamed.data}
    touch -d '6 days ago' wallprof/db/2020-01-04-10:00:00.data
    "${RUN_UNIT[@]}" db "$PWD" ExecStartPre
    assert_equal "$(find wallprof/db -type f -printf '%P\n' | sort | xargs)" \
        '2020-01-01-folder/2020-01-01-x 2020-01-04-10:00:00.data renamed.data'
}

@test "the guide's settings make the unit send to Pyroscope" {
    start_in_group
    start_receiver
    mkdir wallprof
    guide_block systemd ini >wallprof/default.conf
    echo "PYROSCOPE_URL=$PYROSCOPE_URL" >wallprof/db@0.conf
    sed -i '/^PYROSCOPE_URL=/d' wallprof/default.conf
    background "${RUN_UNIT[@]}" db@0 "$PWD" ExecStart 2>messages
    PROFILER=$PID
    stop_after 1
    assert_equal "$(received '.[0] | [.labels.service_name, .functions.doze > 0]')" '["redis",true]'
}

@test "the DaemonSet's arguments and capabilities send another user's process to Pyroscope" {
    need_root
    start_receiver
    start_service setpriv --reuid 65534 --regid 65534 --clear-groups
    mapfile -t arguments < <(sed -n '/ args:$/,/ workingDir:/p' "$DAEMONSET" | sed '1d;$d' |
        sed -z "s/ >-\n */ /; s/\n \{14\}/ /g; s/\$(SERVICE)/$SERVICE/" | sed 's/^ *- //')
    bounds=$(sed -n 's/ *add: \[\(.*\)\]/-all, \L\1/p' "$DAEMONSET" | sed 's/ /+/g')
    NODE=node-1 background setpriv --bounding-set "$bounds" wallprof "${arguments[@]}" 2>messages
    PROFILER=$PID
    stop_after 1
    assert_equal "$(received '.[0] | [.labels.host, .functions.doze > 0]')" '["node-1",true]'
}
