#!/usr/bin/env bats
# -i on the files of a flight recorder.

load stacks

# Four windows or more, with a stall that spans the end of one. Their paths are in `parts`, in order.
record_windows() {
    cd "$BATS_FILE_TMPDIR" || return
    start_target "$(build_target restarting.c)" stall
    background "$WALLPROF" -p "$TARGET" --every 1s -o 'part-%F-%T.data' 2>messages
    PROFILER=$PID
    await_windows 2
    kill -USR1 "$TARGET"
    await_windows 1
    kill -USR2 "$TARGET"
    await_windows 1
    kill -TERM "$PROFILER"
    finish_recording 0
    sed -n "s|.* wrote |$PWD/|p" messages >parts
    cd "$BATS_TEST_TMPDIR" || return
}

has_told() { (($(grep -c ' wrote ' messages) >= $1)); }
await_windows() { eventually has_told $(($(grep -c ' wrote ' messages) + $1)); }

setup() {
    common_setup
    need_native
    [ -s "$BATS_FILE_TMPDIR/parts" ] || record_windows
    mapfile -t PARTS <"$BATS_FILE_TMPDIR/parts"
}

as_json() { wallprof --quiet "$@" --format json; }
# sum_of EXPRESSION FILE...
sum_of() { for part in "${@:2}"; do as_json "$part"; done | jq -s "map($1) | add"; }
WEIGHT='[.threads[].runs[][1]] | add'

@test "windows join into one timeline, in any order and however often they are given" {
    as_json -i "${PARTS[@]}" >joined.json
    assert_equal "$(jq -c '[(.threads, .processes | length), .gaps]' joined.json)" '[1,1,null]'
    for figure in .metadata.duration .metadata.rounds "$WEIGHT" '.processes[0].cpu_time'; do
        assert_equal "$(jq "$figure" joined.json)" "$(sum_of "$figure" "${PARTS[@]}")"
    done
    assert_equal "$(jq '[.threads[0].runs[1:][][2]] | max' joined.json)" 0
    assert_equal "$(as_json "${PARTS[@]:2}" "${PARTS[@]}")" "$(<joined.json)"
    assert_lacks "$(wallprof "${PARTS[@]}" --info)" 'input 1'
}

@test "a saved join joins again, and a missing window is told and stays empty" {
    wallprof "${PARTS[0]}" "${PARTS[@]:2}" -o holed.data 2>messages
    assert_has "$(<messages)" 'is missing, in 1 gap'
    assert_equal "$(sum_of "$WEIGHT" holed.data)" "$(sum_of "$WEIGHT" "${PARTS[0]}" "${PARTS[@]:2}")"
    assert_equal "$(sum_of '.gaps[0] | .[1] - .[0]' holed.data)" "$(sum_of .metadata.duration "${PARTS[1]}")"
    local figures="[.gaps, .metadata.rounds, .metadata.unsampled, (.threads[0].runs | length), ($WEIGHT)]"
    assert_equal "$(as_json holed.data "${PARTS[1]}" | jq -c "$figures")" \
        "$(as_json "${PARTS[@]}" | jq -c "$figures")"
}

@test "a stall across the end of a window is one, and the clock finds it" {
    wallprof "${PARTS[@]}" --stalls=200ms --format json >stalls.json
    jq '[.stalls[] | select(tostring | contains("rebuild_index"))]' stalls.json >found.json
    assert_equal "$(jq length found.json)" 1
    local started from
    started=$(sum_of .metadata.started "${PARTS[-2]}")
    from=$(date -d "@${started::-6}.${started: -6}" '+%F %T.%6N')
    assert_between "$(as_json "${PARTS[@]}" --from "$from" | jq "($WEIGHT) - $(sum_of "$WEIGHT" "${PARTS[@]: -2}")")" -2 2
}

@test "parts are joined before they are merged with another profile" {
    wallprof "${PARTS[0]}" --to 100 -o cut.data
    as_json "${PARTS[0]}" cut.data "${PARTS[@]:1}" >merged.json
    assert_equal "$(jq -c '[(.threads | length), .metadata.recording]' merged.json)" '[2,null]'
    assert_equal "$(jq "$WEIGHT" merged.json)" "$(sum_of "$WEIGHT" cut.data "${PARTS[@]}")"
}

@test "gaps that a profile cannot have are refused" {
    as_json "${PARTS[0]}" >part.json
    for gaps in '[[5,5]]' '[[5,9],[7,12]]' '[[-1,5]]' '[[5,99000000000]]' '[[5]]'; do
        jq ".gaps = $gaps" part.json >bad.json
        run -1 wallprof bad.json --info
        assert_has "$output" bad.json
    done
    jq '.gaps = [[5,9]]' part.json | wallprof -i - --info >/dev/null
}
