#!/bin/bash
# What it costs to leave the native engine on a ceph-osd, as root. Parts: idle loaded writes
#
#   WALLPROF_BEFORE=PATH   the wallprof to compare with. By default the release before the flight
#                          recorder is built from git's history
#   WRITE_SECONDS=N        for each figure of writes; four times as long halves its uncertainty
peer=${WALLPROF_BEFORE:+$(realpath "$WALLPROF_BEFORE")}
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

release_before=a7565a1
warm_up=$(sized 6 3) # until then, most unwind rules and peers are new
seconds=$(sized 4 2)
writing=${WRITE_SECONDS:-$(sized 80 20)}
PROFILER=

clean_up() { stop_profiler; }

# family PID: prints it and its descendants.
family() {
    local child
    echo "$1"
    for child in $(pgrep -P "$1"); do family "$child"; done
}

# start_profiler WALLPROF OPTION...: sets $PROFILER.
start_profiler() {
    "$1" --engine native -p "$OSD" "${@:2}" -o ours.data </dev/null &>log &
    PROFILER=$!
    sleep "$warm_up"
    kill -0 "$PROFILER"
}

# It is killed, so that it never gets to the naming at the end of a recording.
stop_profiler() {
    [ -n "$PROFILER" ] || return 0
    # shellcheck disable=SC2046 # one pid a word
    kill -KILL $(family "$PROFILER") || cat log >&2
    wait "$PROFILER" 2>/dev/null || :
    PROFILER=
}

# Prints the nanoseconds on a CPU of all its processes, and of the children that they have collected.
cpu_time() {
    local pid
    for pid in $(family "$PROFILER"); do
        cut -d' ' -f1 "/proc/$pid"/task/*/schedstat
        sed 's/.*) //' "/proc/$pid/stat" | awk -v ticks="$(getconf CLK_TCK)" \
            '{ printf "%.0f\n", ($14 + $15) * 1e9 / ticks }'
    done | awk '{ sum += $1 } END { printf "%.0f\n", sum }'
}

# measure WALLPROF OPTION...: sets SHARE to the percentage of a core that it takes in mid-recording.
measure() {
    local used began
    start_profiler "$@"
    used=$(cpu_time) began=$EPOCHREALTIME
    sleep "$seconds"
    SHARE=$(calc "($(cpu_time) - $used) / 1e7 / ($EPOCHREALTIME - $began)")
    stop_profiler
}

# compare GOAL: the builds take turns, and each of ours is set against the two around it.
compare() {
    local i ours=() theirs=() ratios=() options=(-s 0.01 --duration 3600)
    measure "$peer" "${options[@]}"
    theirs+=("$SHARE")
    for ((i = 0; i < $(sized 3 1); i++)); do
        measure "$WALLPROF" "${options[@]}"
        ours+=("$SHARE")
        measure "$peer" "${options[@]}"
        theirs+=("$SHARE")
        ratios+=("$(calc "2 * ${ours[i]} / (${theirs[i]} + ${theirs[i + 1]})")")
    done
    figure "$release_before at 100 Hz" "$(median "${theirs[@]}")" "% core"
    figure "this build at 100 Hz" "$(median "${ours[@]}")" "% core"
    figure "ratio, the median of$(printf ' %.2f' "${ratios[@]}")" "$(median "${ratios[@]}")" times \
        "at most $1" "x <= $1"
    measure "$WALLPROF" --keep 1m
    figure "--keep 1m at its 20 Hz, all processes" "$SHARE" "% core"
    measure "$WALLPROF" --keep 1m -s 0.01
    figure "--keep 1m at 100 Hz, all processes" "$SHARE" "% core"
}

start_load() {
    start_client rados -c ceph.conf -p bench bench 3600 write -b 4096 -t 16 --no-cleanup </dev/null
    sleep 2
}

part_idle() {
    echo "CPU time on an idle ceph-osd"
    compare 1/3
}

part_loaded() {
    echo "CPU time on a ceph-osd with 16 writers of 4 KiB"
    start_load
    compare 1/2
    stop_clients
}

# writes_kept HERTZ GOAL INTERVAL STRETCH
writes_kept() {
    local result kept margin share
    start_profiler "$WALLPROF" -s "$3" --duration 3600
    result=$(python3 "$BENCH_DIR/alternate.py" ceph-osd.0.asok "$PROFILER" "$4" "$writing")
    read -r kept margin share <<<"$result"
    stop_profiler
    figure "at $1 Hz, to within $(printf %.1f "$margin") points (95% interval)" "$kept" % \
        "at least $2" "x >= $2"
    figure "wallprof's CPU time in the stretches with it" "$share" "% core"
}

part_writes() {
    echo "Writes that the loaded ceph-osd keeps"
    have_command python3 || return 0
    start_load
    # A stretch begins with a round, which adds half a round to it. This interval leaves it seven.
    writes_kept 100 95 0.0108 0.07
    # After a stop of under four intervals, wallprof makes up the rounds that it has missed. So half
    # the rate gives the whole rate in its stretches.
    writes_kept 20 99 0.1 0.025
    stop_clients
}

((EUID == 0)) || ! skipped "it needs root" || exit 0
have_ceph || exit 0
[[ -n $peer || ${PARTS:-} == writes ]] || build_commit "$release_before"
start_ceph_cluster 28789 100G
run_parts idle loaded writes
