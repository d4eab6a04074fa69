#!/usr/bin/env bats
# --on-stall on real processes.

load recording

# A busy machine holds a thread up for a moment, and other tests have the disk.
ONLY_LOCK=(--focus update_state)

# watch_target ARG...: returns once the recorder has seen the target at its usual work.
watch_target() {
    [[ $ENGINES == *native* ]] || skip "needs the native engine"
    record_in_background -o 'stall-%T.data' "$@"
    eventually has_switched "$PROFILER" 40
}

stop_watching() {
    kill -INT "$PROFILER"
    wait "$PROFILER" || :
}

count_files() { find . -name 'stall-*.data' | wc -l; }
has_file() { grep -q '^wallprof: wrote ' messages; }

@test "a stall gives one line and one file, which reports it" {
    start incidents.c flock state.lock
    watch_target --on-stall 500ms "${ONLY_LOCK[@]}"
    flock state.lock sleep 1
    eventually has_file
    stop_watching
    assert_equal "$(count_files)" 1
    run -0 grep ' stalled for ' messages
    assert_equal "${#lines[@]}" 1
    [[ $output =~ \ ([0-9:]{8})\.[0-9].*\ worker\ ×4\ stalled\ for\ .*\ in\ update_state.*held\ by\ flock ]] ||
        fail "$output"
    run -0 wallprof -i "stall-${BASH_REMATCH[1]}.data" --stalls=500ms
    assert_has "$output" 'worker ×4 stalled for'
}

@test "a stall that lasts is written meanwhile, and its end is logged" {
    local lock
    start incidents.c flock state.lock
    watch_target --on-stall 700ms "${ONLY_LOCK[@]}"
    exec {lock}>state.lock
    flock "$lock"
    eventually has_file
    assert_has "$(<messages)" ' so far in update_state'
    assert_lacks "$(<messages)" 'was over'
    run -0 wallprof -i stall-*.data --stalls=700ms
    assert_has "$output" ' or more in update_state'
    exec {lock}>&-
    eventually grep -q 'the stall of worker ×4 was over, after ' messages
    stop_watching
    assert_equal "$(count_files)" 1
    assert_equal "$(grep -c ' stalled for ' messages)" 1
}

@test "an idle target gives no line and no file" {
    start incidents.c idle
    watch_target --on-stall 1s --duration 3
    finish_recording 0
    assert_no_line 'stalled|stayed' messages
    assert_equal "$(count_files)" 0
}
