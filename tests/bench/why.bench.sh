#!/bin/bash
# Whether --why finds the causes of staged incidents, and how long it takes. Parts: incidents large
#
#   INCIDENTS='a b'   only those whose names, in incidents.bash, contain one of these words
#   ENGINE=NAME       native by default; gdb skips the servers of several processes
#   KEEP=FOLDER       keeps each incident's profile and report there
keep=${KEEP:+$(realpath -m "$KEEP")}
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"
# shellcheck source=incidents.bash
source "$BENCH_DIR/incidents.bash"

engine=${ENGINE:-native}
staged=0 found=0 healthy=0 silent=0

# Lets the incident take hold, and leaves the report in ./why.
diagnose() {
    local record=("$WALLPROF" --engine "$engine" "${SUBJECT[@]}" --duration 5 --quiet)
    sleep 1
    if [ -z "$keep" ]; then
        "${record[@]}" --why >why
    else
        mkdir -p "$keep"
        "${record[@]}" -o "$keep/$incident.data"
        "$WALLPROF" -i "$keep/$incident.data" --why | tee "$keep/$incident.txt" >why
    fi </dev/null 2>messages || cat messages >>why
}

# Prints each finding of ./why as one line, with the indented lines that follow it.
findings() {
    awk '/^ ?[0-9]+\. / { printf "%s%s", count++ ? "\n" : "", $0; open = 1; next }
        open && /^ +[^ ]/ { printf "%s", $0; next }
        { open = 0 }
        END { if (count) print "" }' why
}

# rank_of REGEX...: the number of the first finding that matches them all, or else nothing.
rank_of() {
    local regex lines
    lines=$(findings)
    for regex in "$@"; do lines=$(grep -E -- "$regex" <<<"$lines") || return 0; done
    echo $((${lines%%.*}))
}

# row RANK VERDICT
row() {
    printf '  %-24s %8d %6s   %s\n' "$incident" "$(findings | wc -l)" "$1" "$2"
    [[ $2 != MISSED* ]] || sed 's/^/      | /' why
}

# expect REGEX...
expect() {
    local rank
    diagnose
    rank=$(rank_of "$@")
    staged=$((staged + 1))
    if ((${rank:-4} <= 3)); then
        found=$((found + 1))
        row "$rank" met
    else
        row "${rank:-none}" "MISSED: expected$(printf ' /%s/' "$@")"
    fi
}

expect_nothing() {
    diagnose
    healthy=$((healthy + 1))
    if grep -q '^Nothing stands out' why && [ -z "$(findings)" ]; then
        silent=$((silent + 1))
        row - met
    else
        row - 'MISSED: expected "Nothing stands out"'
    fi
}

# chosen_incidents SERVER
chosen_incidents() {
    local name word
    for name in ${INCIDENTS_OF[$1]}; do
        for word in ${INCIDENTS:-_}; do
            [[ $name != *"$word"* ]] || { echo "$name" && break; }
        done
    done
}

# stage SERVER INCIDENT...
stage() {
    local incident idle_clients before
    SUBJECT=()
    "server_$1"
    if [[ $engine == gdb && ${SUBJECT[*]} == *--children ]]; then
        skipped "gdb records only one process"
        SUBJECT=()
    fi
    idle_clients=${#CLIENTS[@]}
    for incident in "${@:2}"; do
        before=$((staged + healthy))
        ((${#SUBJECT[@]} == 0)) || "$incident"
        ((staged + healthy > before)) || printf '  %-24s %8s %6s   skipped\n' "$incident" - -
        keep_clients "$idle_clients"
    done
    stop_servers
}

part_incidents() {
    local server chosen
    echo "Staged incidents, each recorded for 5 s by the $engine engine"
    printf '  %-24s %8s %6s\n' incident findings rank
    for server in "${SERVERS[@]}"; do
        mapfile -t chosen < <(chosen_incidents "$server")
        ((${#chosen[@]} == 0)) || stage "$server" "${chosen[@]}"
    done
    figure "causes among the first three findings" "$found" '' "all $staged" "x == $staged"
    figure "idle servers of which nothing stands out" "$silent" '' "all $healthy" "x == $healthy"
}

# against_text_report FILE
against_text_report() {
    local text
    fastest "$(sized 5 2)" "$WALLPROF" -i "$1" -w 200
    text=$CPU
    fastest "$(sized 5 2)" "$WALLPROF" -i "$1" --why
    figure "the text report: processor time" "$text" s
    figure "--why: processor time" "$CPU" s
    figure "--why / the text report" "$(calc "$CPU / $text")" times "under 2" 'x < 2'
    figure "--why: lines" "$(wc -l <log)" '' "at most 40" 'x <= 40'
}

part_large() {
    compile bench/generate_profile
    echo "500,000 nodes, with times, states, waits and stalls"
    ./generate_profile json >large.json
    against_text_report large.json
    figure "its stalls" "$("$WALLPROF" -i large.json --stalls | grep -c '\<At ')" '' some 'x > 0'
    echo "The same stacks alone, as gdbpmp saves them"
    ./generate_profile gdbpmp >large.data
    against_text_report large.data
}

run_parts incidents large
