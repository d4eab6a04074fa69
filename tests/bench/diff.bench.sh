#!/bin/bash
# How often --diff calls a function of an unchanged program changed, and how often it finds a wait
# that is longer by half. Each part compares shares of running processes, and then whole commands.
# Parts: unchanged changed
# shellcheck source=tests/bench/common.bash
. "$(dirname "$0")/common.bash"

PAIRS=$(sized 20 5)
ENGINE=${ENGINE:-native}
AT_ONCE=10 # the programs sleep
INTERVAL=0.01

# record FILE SECONDS ORDER STEPS WAIT FIRST_WAIT: attaches if $BY is "share".
record() {
    local options=(--engine "$ENGINE" --quiet -s "$INTERVAL" -o "$1") pid status=0
    if [ "$BY" = time ]; then
        "$WALLPROF" "${options[@]}" -- ./steps "${@:3}" $(($2 * 1000000 / $5))
        return
    fi
    ./steps "${@:3}" 0 >/dev/null &
    pid=$!
    sleep 0.2
    "$WALLPROF" "${options[@]}" -p "$pid" --duration "$2" || status=$?
    kill "$pid"
    return "$status"
}

# compare_pairs SECONDS ORDER STEPS WAIT FIRST_WAIT: prints the changes of each pair as JSON. Only
# the second of a pair has FIRST_WAIT.
compare_pairs() {
    local pair job jobs=()
    for ((pair = 1; pair <= PAIRS; pair++)); do
        record "before-$pair.data" "${@:1:4}" "$4" 2>>log &
        jobs+=($!)
        record "after-$pair.data" "$@" 2>>log &
        jobs+=($!)
        ((${#jobs[@]} >= AT_ONCE || pair == PAIRS)) || continue
        for job in "${jobs[@]}"; do
            wait "$job" || { cat log >&2 && return 1; }
        done
        jobs=()
    done
    for ((pair = 1; pair <= PAIRS; pair++)); do
        "$WALLPROF" -i "after-$pair.data" --diff "before-$pair.data" --format json
    done
}

# percent_of FUNCTIONS CONDITION: of those in changes.json whose names match, those that meet it.
percent_of() {
    jq -s --arg by "$BY" --arg names "$1" "
        if any(.by != \$by) then error(\"not compared by \" + \$by) else . end |
        [.[].functions[] | select(.name | test(\$names))] |
        100 * (map(select($2)) | length) / length" changes.json
}

part_unchanged() {
    local wait share
    echo "$PAIRS pairs of 5 s; 20 functions that are called at random"
    for wait in 300 100000; do
        for BY in share time; do
            compare_pairs 5 random 20 "$wait" "$wait" >changes.json
            share=$(percent_of '^step[0-9]' '.total.noise and .self.noise | not')
            figure "waits of $wait us, by $BY: functions called changed" "$share" % 'at most 2' 'x <= 2'
        done
    done
}

# find_change SECONDS WAIT
find_change() {
    local share
    for BY in share time; do
        compare_pairs "$1" turns 4 "$2" $(($2 * 3 / 2)) >changes.json
        share=$(percent_of '^step10$' '.total.change > 0 and (.total.noise | not)')
        figure "waits of $2 us, $1 s at -s $INTERVAL, by $BY: found" "$share" % 'at least 95' 'x >= 95'
    done
}

part_changed() {
    echo "$PAIRS pairs; 4 functions in turn, of which one waits longer by half"
    # Side by side, these would wait for a CPU about as long as they sleep.
    AT_ONCE=2 INTERVAL=0.001 find_change 5 300
    find_change 10 100000
}

have_command jq || exit 0
# shellcheck disable=SC2086 # CC may hold arguments
${CC:-cc} -D_GNU_SOURCE -O2 -g -pthread -o steps "$BENCH_DIR/../targets/steps.c"
run_parts unchanged changed
