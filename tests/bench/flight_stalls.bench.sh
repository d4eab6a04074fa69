#!/bin/bash
# Whether --on-stall catches what is put into Redis, and nothing else. Parts: stalls quiet
#
#   STALLS=N          20 by default. From the 26th on, files are rationed.
#   QUIET_MINUTES=N   10 by default
#   KEEP=FOLDER       keeps the files and the log there
keep=${KEEP:+$(realpath -m "$KEEP")}
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

RECORDER=''

clean_up() { [ -z "$RECORDER" ] || stop_recorder; }

redis() { redis-cli -p "$REDIS_PORT" "$@"; }

# Four clients, with up to 100 requests a second each.
start_traffic() {
    local request
    for request in 'get key:1' 'set key:2 value' 'incr visits' 'hset user name x'; do
        # shellcheck disable=SC2086 # the request is several words
        start_client redis-cli -p "$REDIS_PORT" -r -1 -i 0.01 $request
    done
}

# start_recorder FOLDER
start_recorder() {
    mkdir "$1"
    "$WALLPROF" -p "$TARGET" --on-stall 200ms -o "$1/%F-%T.data" 2>"$1/log" &
    RECORDER=$!
}

stop_recorder() {
    kill -INT "$RECORDER"
    wait "$RECORDER" || :
    RECORDER=''
}

keep_folder() { [ -z "$keep" ] || { mkdir -p "$keep" && cp -r "$1" "$keep"; }; }

# The server's own count of the last slow command's milliseconds.
last_length() { echo $(($(redis slowlog get 1 | sed -n 3p) / 1000)); }

# The processor time, in milliseconds, of the quickest of three KEYS. Other load only adds to that.
keys_cost() {
    local before after
    for _ in 1 2 3; do
        read -r before _ <"/proc/$TARGET/schedstat"
        quietly redis keys '*session*'
        read -r after _ <"/proc/$TARGET/schedstat"
        echo $(((after - before) / 1000000))
    done | sort -n | sed -n 1p
}

# Adds keys until KEYS takes 300 ms.
populate() {
    local keys=250000 cost=0
    while ((cost < 285)); do
        keys=$((cost < 150 ? 2 * keys : keys * 300 / cost))
        quietly redis debug populate "$keys"
        cost=$(keys_cost)
    done
}

# inject FUNCTION COMMAND...: adds its clock time, the function and its length to ./injected.
inject() {
    local start
    start=$(date +%T.%N)
    quietly redis "${@:2}"
    echo "$start $1 $(last_length)" >>injected
}

# match FILE: of its stalls, one a line, prints how many of those injected are there, how many with
# their function, and how many others there are.
match() {
    awk 'function seconds(text, p) { split(text, p, ":"); return p[1] * 3600 + p[2] * 60 + p[3] }
        FILENAME == "injected" { start[++n] = seconds($1); name[n] = $2; next }
        match($0, /(At|From) [0-9:.]+/) && / (stalled|stayed) for / {
            split(substr($0, RSTART, RLENGTH), word, " ")
            for (i = n; i && (seconds(word[2]) - start[i] + 86400.5) % 86400 > 1.2; i--) continue
            if (!i) { others++; next }
            caught += !seen[i]++
            named += index($0, name[i]) && !has_name[i]++
        }
        END { print caught + 0, named + 0, others + 0 }' injected "$1"
}

# Prints the stalls that each file reports, one a line.
stalls_in_files() {
    local file
    for file in "$@"; do
        "$WALLPROF" -i "$file" --stalls=200ms | awk '{ printf "%s%s", /^ / ? "" : "\n", $0 }'
    done
}

part_stalls() {
    local count=${STALLS:-$(sized 20 6)} i caught named others in_files
    have_redis || return 0
    echo "$count stalls of 300 ms in Redis, by turns DEBUG SLEEP and KEYS, 2 to 5 s apart"
    start_redis_server --enable-debug-command local
    populate
    start_traffic
    start_recorder stalls
    for ((i = 0; i < count; i++)); do
        sleep "$(calc "2 + 3 * $RANDOM / 32768")"
        if ((i % 2)); then inject keysCommand keys '*session*'; else inject debugCommand debug sleep 0.3; fi
    done
    sleep 4
    stop_recorder
    cp injected stalls
    keep_folder stalls
    read -r caught named others < <(match stalls/log)
    read -r _ in_files _ < <(match <(stalls_in_files stalls/*.data))
    # shellcheck disable=SC2046 # one length a word
    figure "KEYS: median length, by Redis's count" "$(median $(awk '/keys/ { print $3 }' injected))" ms
    figure "logged" "$caught" '' "all $count" "x == $count"
    figure "logged with the command's function" "$named" '' "all $count" "x == $count"
    figure "in a file whose --stalls names that function" "$in_files" '' "all $count" "x == $count"
    figure "other stalls logged" "$others" '' none 'x == 0'
    figure "files" "$(find stalls -name '*.data' | wc -l)" '' "at most $count" "x <= $count"
    stop_servers
}

part_quiet() {
    local minutes=${QUIET_MINUTES:-$(sized 10 1)}
    have_redis || return 0
    echo "$minutes minutes of Redis with light traffic"
    start_redis_server
    start_traffic
    start_recorder quiet
    sleep $((60 * minutes))
    # Only a recorder that still runs can have kept quiet.
    kill -0 "$RECORDER"
    stop_recorder
    keep_folder quiet
    grep -E ' (stalled|stayed) for ' quiet/log || :
    figure "stalls logged" "$(grep -cE ' (stalled|stayed) for ' quiet/log)" '' none 'x == 0'
    figure "files" "$(find quiet -name '*.data' | wc -l)" '' none 'x == 0'
    stop_servers
}

run_parts stalls quiet
