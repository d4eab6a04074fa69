#!/bin/bash
# The memory and descriptors of a flight recorder on a PostgreSQL that forks for each query.
#
#   MINUTES=N   how long it records: 30 by default, and 10 with QUICK; more than 5
#   ENGINE=E    native by default
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

WARM_UP=300
PROFILER=''

clean_up() {
    [ -n "$PROFILER" ] || return 0
    kill "$PROFILER" 2>/dev/null || :
    wait "$PROFILER" || :
}

# family_of PID: it and its descendants.
family_of() {
    local child
    echo "$1"
    for child in $(pgrep -P "$1"); do family_of "$child"; done
}

# Prints the megabytes and the descriptors of wallprof and its helpers. Pages of files do not count:
# the kernel takes them back at will. A page that processes share counts once.
measure() {
    local pid
    for pid in $(family_of "$PROFILER"); do
        cat "/proc/$pid/smaps_rollup" || :
        find "/proc/$pid/fd" -mindepth 1 -printf 'descriptor\n' || :
    done 2>/dev/null | awk '/^(Pss_Anon|Pss_Shmem|SwapPss):/ { kb += $2 } /^descriptor/ { count++ }
        END { print kb / 1024, count }'
}

# readings COLUMN FROM TO: those between two times, in seconds.
readings() { awk -v n="$1" -v from="$2" -v to="$3" '$1 >= from && $1 <= to { print $n }' readings; }

# judge WHAT COLUMN UNIT SECONDS SLACK: both come and go with each connection and each compaction, so
# it compares the medians of the fifth minute and the last, and the peaks of the two halves after
# the warm-up.
judge() {
    local half=$(((WARM_UP + $4) / 2)) values early late first second
    mapfile -t values < <(readings "$2" $((WARM_UP - 60)) "$WARM_UP")
    early=$(median "${values[@]}")
    mapfile -t values < <(readings "$2" $(($4 - 60)) "$4")
    late=$(median "${values[@]}")
    first=$(readings "$2" "$WARM_UP" "$half" | sort -g | tail -1)
    second=$(readings "$2" "$half" "$4" | sort -g | tail -1)
    figure "$1 at 5 minutes" "$early" "$3"
    figure "$1 at $(($4 / 60)) minutes" "$late" "$3" "within 5%, or $5" \
        "x <= $early * 1.05 || x <= $early + $5"
    figure "$1: the peak of the first half after that" "$first" "$3"
    figure "$1: the peak of the second half" "$second" "$3" "within 10%, or twice $5" \
        "x <= $first * 1.1 || x <= $first + 2 * $5"
}

part_postgres() {
    { have_postgres && have_command jq; } || return 0
    local seconds=$((${MINUTES:-$(sized 30 10)} * 60)) began
    ((seconds > WARM_UP)) || { echo "MINUTES must be more than 5" >&2 && return 1; }
    PGPORT=$(free_port)
    export PGPORT
    start_postgres 1 -c listen_addresses=127.0.0.1
    echo "PostgreSQL with 20 new connections a second, under --keep 1m --children:"
    # Each backend lives long enough to be found by a round.
    echo 'select count(*), pg_sleep(0.05) from pgbench_accounts where aid < 5000' >query.sql
    start_client pgbench -n -h 127.0.0.1 -f query.sql --connect --rate 20 -c 4 -T $((seconds + 60))
    "$WALLPROF" -p "$POSTMASTER" --children --engine "${ENGINE:-native}" --keep 1m -o kept.data \
        2>messages &
    PROFILER=$! began=$SECONDS
    while ((SECONDS - began < seconds)); do
        sleep 1
        kill -0 "$PROFILER" "${CLIENTS[0]}" || { cat messages clients.log >&2 && return 1; }
        echo "$((SECONDS - began)) $(measure)" >>readings
    done
    kill -INT "$PROFILER"
    wait "$PROFILER" || { cat messages >&2 && return 1; }
    PROFILER=''
    figure "processes in the last minute" \
        "$("$WALLPROF" -i kept.data --format json | jq '.processes | length')" '' \
        "at least 500" "x >= 500"
    judge memory 2 MB "$seconds" 0.5
    judge descriptors 3 '' "$seconds" 20 # those of a few backends
}

run_parts postgres
