#!/bin/bash
# The cost and the accuracy of following many processes. Parts: postgres build
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

json() { "$WALLPROF" -i ours.data --format json | jq -r "$@"; }

# record_postgres SECONDS: as `timed`, and sets $SHARE to the percentage of a core.
record_postgres() {
    timed "$WALLPROF" -p "$POSTMASTER" --children --duration "$1" -o ours.data
    SHARE=$(calc "100 * $CPU / $ELAPSED")
}

part_postgres() {
    local seconds few
    seconds=$(sized 30 10)
    have_postgres && have_command jq || return 0
    start_postgres 10 -c fsync=off
    echo "PostgreSQL under pgbench, 20 backends, 1 busy"
    connect_to_postgres 20 1
    record_postgres "$seconds"
    few=$SHARE
    figure "wallprof's CPU time" "$few" "% core"

    echo "200 backends, 8 busy"
    connect_to_postgres 200 8
    record_postgres "$seconds"
    figure "processes recorded" "$(json '.processes | length')" '' "over 200" 'x > 200'
    figure "rounds a second" "$(calc "$(json .metadata.rounds) / $seconds")" '' \
        "100, within 3%" 'x >= 97'
    figure "wallprof's CPU time" "$SHARE" "% core" "at most 25" 'x <= 25'
    figure "wallprof's peak memory" "$PEAK" MB "at most 100" 'x <= 100'
    figure "CPU time, against that for a tenth of the backends" "$(calc "$SHARE / $few")" times \
        "at most 12" 'x <= 12'
    "$WALLPROF" -p "$POSTMASTER" --children --duration 3 --quiet -o ours.data &
    sleep 2
    figure "mappings of the server's program in wallprof" \
        "$(grep -c "$POSTGRES_BIN/postgres\$" "/proc/$!/maps")" '' "one" 'x == 1'
    wait $!
    if have_command perf; then
        timed perf record -F 100 --call-graph dwarf -o peer.data \
            -p "$(pgrep -d, -P "$POSTMASTER")" -- sleep "$seconds"
        local recording=$CPU
        figure "perf record --call-graph dwarf (sees no sleeper): CPU time" \
            "$(calc "100 * $CPU / $seconds")" "% core"
        figure "its peak memory" "$PEAK" MB
        timed perf report -i peer.data --stdio --no-inline
        figure "with perf report, which unwinds and names: CPU time" \
            "$(calc "100 * ($recording + $CPU) / $seconds")" "% core"
        figure "its peak memory" "$PEAK" MB
    fi
    stop_servers
}

# build [PROFILER...]: prints the seconds that make takes, without the profiler's work afterwards.
build() {
    quietly make -C build clean
    quietly "$@" /usr/bin/time -o build-time -f %e make -C build -j2
    cat build-time
}

# Prints the pid, the last name and the seconds of each process that began and ended in the log.
lives_in() {
    perf script -i "$1" --show-task-events --ns -F time 2>/dev/null | awk '
        { time = $1 + 0; line = $0; gsub(/[():\/]/, " ", line); count = split(line, word, " ") }
        /PERF_RECORD_FORK/ && word[3] == word[4] { born[word[3]] = time }
        /PERF_RECORD_COMM exec/ { name[word[count]] = word[4] }
        /PERF_RECORD_EXIT/ && word[3] == word[4] && word[3] in born {
            print word[3], word[3] in name ? name[word[3]] : "-", time - born[word[3]]
            delete born[word[3]]; delete name[word[3]]
        }'
}

# check_against_kernel ENGINE: the kernel's records of forks and exits are the truth.
check_against_kernel() {
    build "$WALLPROF" --engine "$1" -o ours.data -- \
        perf record -q -e dummy:u --no-buildid -o tasks.data -- >/dev/null
    lives_in tasks.data >lives
    json '.threads[] | select(.runs != []) | .pid' >seen
    figure "$1: processes seen, of those that live 50 ms" "$(awk 'NR == FNR { seen[$1]; next }
        $3 >= 0.05 { all++; some += $1 in seen } END { print 100 * some / all }' seen lives)" % \
        "at least 95" 'x >= 95'
    local ours truth
    # shellcheck disable=SC2016 # for jq
    ours=$(json '(if .unit == "samples" then .metadata.duration / .metadata.rounds else 1 end) as $us |
        [.threads[] | select(.name == "cc1") | .runs[][1]] | add * $us / 1e6')
    truth=$(awk '$2 == "cc1" { sum += $3 } END { print sum }' lives)
    figure "$1: cc1's total time, of the true $(printf %.0f "$truth") s" \
        "$(calc "100 * $ours / $truth")" % "95 to 105" 'x >= 95 && x <= 105'
}

part_build() {
    local i before plain after profiled ours=() theirs=()
    have_command jq && have_command perf || return 0
    echo "wallprof's own make -j2"
    mkdir build
    (cd build && quietly "$BENCH_DIR/../../configure")
    # The machine's speed drifts, so each run is compared with the plain ones on both sides of it.
    after=$(build)
    for ((i = $(sized 7 1); i > 0; i--)); do
        before=$after
        profiled=$(build "$WALLPROF" -o ours.data --)
        plain=$(build)
        ours+=("$(calc "100 * (2 * $profiled / ($before + $plain) - 1)")")
        profiled=$(build perf record -F 100 --call-graph dwarf -o peer.data --)
        after=$(build)
        theirs+=("$(calc "100 * (2 * $profiled / ($plain + $after) - 1)")")
    done
    figure "alone" "$plain" s
    figure "longer under wallprof" "$(median "${ours[@]}")" % "at most 5" 'x <= 5'
    echo "    the median of $(printf '%.1f ' "${ours[@]}")"
    figure "longer under perf record --call-graph dwarf (sees no sleeper)" "$(median "${theirs[@]}")" %
    echo "    the median of $(printf '%.1f ' "${theirs[@]}")"
    check_against_kernel native
    check_against_kernel trace
}

run_parts postgres build
