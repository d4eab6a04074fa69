#!/bin/bash
# A minute of a busy server as pprof: a flight recorder's file beside an ordinary recording's, both
# sent to tests/targets/pyroscope.py. Parts: postgres ceph. RATE is the samples a second.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

seconds=$(sized 60 10)
interval=$(calc "1 / ${RATE:-100}")

have_command curl && have_command jq && have_command python3 || exit 0
python3 "$BENCH_DIR/../targets/pyroscope.py" >received &
receiver=$!
clean_up() { kill "$receiver"; }
within 10 grep -q ready received

# send FILE
send() {
    curl -s --noproxy '*' -H 'Content-Type: application/octet-stream' --data-binary "@$1" \
        "http://127.0.0.1:$(sed -n 's/^ready //p' received)/ingest?format=pprof&name=a&from=0&until=0"
}

answer() { tail -n 1 received | jq -r "$1"; }

# compare SELECTION...
compare() {
    local common=("$WALLPROF" "$@" -s "$interval" --duration "$seconds") plain
    "${common[@]}" --engine native --quiet -o plain.pb.gz &
    plain=$!
    rm -f window*.pb.gz
    quietly "${common[@]}" --keep "$((2 * seconds))" -o window.pb.gz
    wait "$plain"
    send plain.pb.gz
    figure "ordinary file, uncompressed" "$(calc "$(zcat plain.pb.gz | wc -c) / 2^20")" MiB
    echo "  $(answer 'if .error then "refused: \(.error)" else "taken: \(.series | length) sets of labels" end')"
    send window.pb.gz
    figure "flight recorder's file, refusals" "$(answer 'if .error then 1 else 0 end')" '' none 'x == 0'
    figure "  rounds" "$(sed -nE 's/.* ([0-9]+) rounds in .*/\1/p' log)" ''
    figure "  uncompressed" "$(answer '(.bytes // 0) / 1048576')" MiB
    figure "  samples" "$(answer .samples)" ''
    figure "  sets of labels" "$(answer '.series | length')" ''
    figure "  time in [rare stacks]" "$(answer '100 * (.functions["[rare stacks]"] // 0) / (.seconds // 1)')" %
    answer '.comments[]? | select(startswith("to fit")) | "    " + .'
}

part_postgres() {
    have_postgres || return 0
    echo "PostgreSQL with 200 backends, which share 300 transactions a second"
    start_postgres 10
    # Without a limit, they would leave wallprof too little CPU for its rounds.
    start_client pgbench -n -c 200 -R 300 -T 3600
    sleep 3
    compare -p "$POSTMASTER" --children
    stop_clients
    stop_postgres
}

part_ceph() {
    have_ceph || return 0
    echo "ceph-osd under 4 KiB writes"
    start_ceph_cluster 26789 100G
    start_client rados -c ceph.conf -p bench bench $((seconds + 2)) write -b 4096 -t 16 --no-cleanup
    compare -p "$OSD"
    stop_clients
    stop_ceph
}

run_parts postgres ceph
