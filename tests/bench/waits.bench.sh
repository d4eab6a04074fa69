#!/bin/bash
# What the recording of waits adds to the native engine's own CPU time.
# Parts: threads mariadb postgres redis nginx
#
#   WALLPROF_BEFORE=PATH   a wallprof that records no waits but those on locks. By default the last
#                          such commit is built from git's history
peer=${WALLPROF_BEFORE:+$(realpath "$WALLPROF_BEFORE")}
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

last_commit_before=0267362
seconds=$(sized 10 4)
sockets=10000

# sampling_cost WALLPROF OPTION...: prints the percentage of a core that it takes. It is killed
# before it names the stacks, which costs both builds the same and would flatter the ratio.
sampling_cost() {
    local TIMEFORMAT='%3U + %3S' used status=0
    used=$({ time timeout --foreground -s KILL "$seconds" "$1" --engine native "${@:2}" \
        --duration 1h -o ours.data </dev/null &>log; } 2>&1) || status=$?
    ((status == 137)) || { cat log >&2 && return 1; }
    calc "100 * ($used) / $seconds"
}

# compare WHAT OPTION...: the builds take turns, and each of ours is set against the two around it.
compare() {
    local i ours=() theirs=() ratios=()
    echo "$1"
    theirs+=("$(sampling_cost "$peer" "${@:2}")")
    for ((i = 0; i < $(sized 3 1); i++)); do
        ours+=("$(sampling_cost "$WALLPROF" "${@:2}")")
        theirs+=("$(sampling_cost "$peer" "${@:2}")")
        ratios+=("$(calc "2 * ${ours[i]} / (${theirs[i]} + ${theirs[i + 1]})")")
    done
    figure "without waits" "$(median "${theirs[@]}")" "% core"
    figure "with waits" "$(median "${ours[@]}")" "% core"
    figure "ratio, the median of$(printf ' %.2f' "${ratios[@]}")" "$(median "${ratios[@]}")" times \
        "at most 1.2" 'x <= 1.2'
}

# has_sockets PID...: whether they have all of them open, together.
has_sockets() {
    (($(printf '/proc/%s/fd\n' "$@" | xargs -I{} find {} -lname 'socket:*' | wc -l) >= sockets))
}

allow_sockets() {
    ulimit -n $((sockets + 2000)) 2>/dev/null || ! skipped "$sockets sockets cannot be open at once"
}

part_threads() {
    start_workload crowd 64 meter
    compare "64 threads, one spinning" -p "$TARGET"
    stop_servers
}

part_mariadb() {
    have_command mariadbd || return 0
    start_mariadb
    load_mariadb
    compare "MariaDB with 8 busy clients" -p "$TARGET"
    stop_servers
}

part_postgres() {
    have_postgres || return 0
    start_postgres 10 -c fsync=off
    connect_to_postgres 200 8
    compare "PostgreSQL with 200 backends, 8 busy" -p "$POSTMASTER" --children
    stop_servers
}

part_redis() {
    have_redis && allow_sockets || return 0
    start_redis_server --maxclients $((sockets + 100))
    start_client redis-benchmark -p "$REDIS_PORT" -I -c "$sockets"
    within 120 has_sockets "$TARGET"
    compare "Redis with $sockets idle clients" -p "$TARGET"
    start_client redis-benchmark -p "$REDIS_PORT" -q -l -c 8 -r 10000 -t set,get
    compare "The same, and 8 busy ones" -p "$TARGET"
    stop_servers
}

# Here half of the sockets await an answer, so each has to be looked at.
part_nginx() {
    have_nginx && allow_sockets || return 0
    start_nginx
    start_client ask_nginx_once $((sockets / 2)) 3600000
    # shellcheck disable=SC2046 # one pid a word
    within 120 has_sockets $(pgrep -P "$NGINX")
    compare "nginx with $((sockets / 2)) clients, each waiting for the backend" -p "$NGINX" --children
    load_nginx 8 5
    compare "The same, and 8 busy ones" -p "$NGINX" --children
    stop_servers
}

[ -n "$peer" ] || build_commit "$last_commit_before"
run_parts threads mariadb postgres redis nginx
