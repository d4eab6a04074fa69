#!/usr/bin/env bats
# What the reports make of a join with a gap.

load helpers

export TZ=UTC

# part OFFSET RUN...: prints ten seconds of one thread at 20 Hz. A run is NAME:SAMPLES.
part() {
    jq -n --argjson offset "$1" '
        {idle: 1, work: 2, sync: 3} as $ids |
        {format: "wallprof-profile", version: 1, unit: "samples",
         traits: {threads: true, times: true, states: true, waits: true},
         metadata: {recording: "0x7", offset: ($offset * 1e6), duration: 1e7, rounds: 200,
                    started: ((86400 + $offset) * 1e6)},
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

@test "a stall that is cut at both ends is not said to have ended" {
    part 0 idle:200 >a.json
    part 60 sync:200 >b.json
    assert_has "$(wallprof a.json b.json --stalls)" 'From 00:01:00.0 to 00:01:10.0, db (9) stalled'
}

# deadlocked OFFSET SECOND: two threads that wait for each other from that second of the part on.
deadlocked() {
    part "$1" | jq --argjson from "$2" '.traits.locks = true |
        .frames += [{name: "a", data: true}, {name: "b", data: true}] | .stacks += [[0, 6], [0, 7]] |
        .activities += [{stack: 5, state: "sleeping", mutex: true, lock: (6, 7)} | .holder = .lock + 3] |
        .threads = [range(2) as $i | {name: "db", number: (2 - $i), pid: 9, tid: (10 - $i), runs:
            [[1, 20 * $from, 0, 1e6 * $from], [4 + $i, 200 - 20 * $from, 0, 1e7 - 1e6 * $from]] |
            map(select(.[1] > 0))}]'
}

@test "a deadlock that is first seen after a gap may be older" {
    part 0 idle:200 >a.json
    deadlocked 60 0 >b.json
    assert_has "$(wallprof a.json b.json --why)" 'DEADLOCK of 2 threads, since 00:01:00.0 or earlier'
    deadlocked 60 2 >b.json
    assert_has "$(wallprof a.json b.json --why)" $'DEADLOCK of 2 threads, since 00:01:02.0\n'
}

@test "a range in a gap is told as that" {
    part 0 idle:200 >a.json
    part 1000 idle:200 >b.json
    run -1 wallprof a.json b.json --from 00:05 --to 00:06
    assert_has "$output" 'no file has the time from 00:05:00.0 to 00:06:00.0'
}

@test "recordings that follow each other stay on the clock" {
    part 0 idle:200 >a.json
    part 20 idle:180 sync:20 >b.json
    part 1000 idle:40 sync:20 idle:140 | jq '.metadata += {recording: "0x9", offset: 0}' >c.json
    wallprof c.json a.json b.json -o all.json 2>messages
    assert_equal "$(grep ' is missing' messages)" \
        'wallprof: 980.00 s of the 1010.00 s is missing, in 2 gaps, and stays empty'
    run -0 wallprof all.json --stalls
    assert_has "$output" 'From 00:00:29.0 on, db (9) stalled for 1.00 s or more'
    assert_has "$output" 'At 00:16:42.0, db (9) stalled for 1.00 s in'
    run -0 wallprof all.json --info
    assert_has "$output" '600, one every 50.0 ms'
    assert_equal "$(grep -c ' is missing' <<<"$output")" 1
    assert_equal "$(wallprof all.json --from 00:16 --format json | jq '[.threads[].runs[][1]] | add')" 200
}

@test "a wait for a CPU gets the stack that came too late for its part, but not across a gap" {
    local queued='.frames += [{name: "[stack not sampled]"}] | .stacks += [[0, 6]] |
        .activities += [{stack: 6, state: "runnable"}] | .threads[0].runs[-1][0] = 4'
    part 0 idle:180 work:20 | jq "$queued" >a.json
    part 10 work:10 idle:190 >b.json
    assert_has "$(wallprof a.json b.json --format folded)" 'main;handle;parse;[runnable: waiting for a CPU] 20'
    part 11 work:10 idle:190 >b.json
    assert_has "$(wallprof a.json b.json --format folded)" '[stack not sampled]'
    part 10 idle:200 >b.json
    assert_has "$(wallprof a.json b.json --format folded)" '[stack not sampled]'
}
