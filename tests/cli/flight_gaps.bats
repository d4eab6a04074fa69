#!/usr/bin/env bats
# What the reports make of a join with a gap.

load helpers

# part OFFSET RUN...: prints ten seconds of one thread at 20 Hz. A run is NAME:SAMPLES.
part() {
    jq -n --argjson offset "$1" '
        {idle: 1, work: 2, sync: 3} as $ids |
        {format: "wallprof-profile", version: 1, unit: "samples",
         traits: {threads: true, times: true, states: true, waits: true},
         metadata: {recording: "0x7", offset: ($offset * 1e6), duration: 1e7, rounds: 200},
         processes: [{pid: 9, name: "db"}], modules: [],
         frames: [{name: "main"}, {name: "epoll_wait"}, {name: "handle"}, {name: "parse"}, {name: "fsync"}],
         stacks: [[0, 1], [1, 2], [1, 3], [3, 4], [1, 5]],
         activities: [{stack: 2, state: "sleeping", wait: "poll"}, {stack: 4, state: "running"},
                      {stack: 5, state: "disk", wait: "file_sync"}],
         threads: [{name: "db", number: 1, pid: 9, tid: 9, runs: [$ARGS.positional[] | split(":") |
             (.[1] | tonumber) as $count | [$ids[.[0]], $count, 0, $count * 50000]]}]}' --args "${@:2}"
}

@test "the interval and the recorded time leave the gap out" {
    part 0 idle:200 >a.json
    part 1000 idle:200 >b.json
    assert_has "$(wallprof a.json b.json --info)" '400, one every 50.0 ms'
    assert_has "$(wallprof a.json b.json --why)" '(20.00 s of it recorded)'
}

@test "a stall at the edge of a gap may have been longer" {
    part 0 idle:180 sync:20 >a.json
    part 1000 sync:40 idle:160 >b.json
    run -0 wallprof a.json b.json --stalls
    assert_has "$output" '1.00 s or more'
    assert_has "$output" '2.00 s or more'
}

@test "a gap makes neither usual work nor a wait throughout a stall" {
    local usual=()
    for _ in {1..10}; do usual+=(idle:5 work:10 idle:5); done
    part 0 "${usual[@]}" >a.json
    part 1000 "${usual[@]}" >b.json
    assert_has "$(wallprof a.json b.json --stalls)" 'No thread stalled'
    part 0 sync:200 >a.json
    part 1000 sync:200 >b.json
    assert_has "$(wallprof a.json b.json --stalls)" '1 thread stayed in one wait throughout'
}
