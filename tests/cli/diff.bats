#!/usr/bin/env bats
# --diff on recordings: noise, whole commands in seconds, --fail-above, and the changes as data.

load recording

setup() {
    common_setup
    SAMPLER=${ENGINES##* }
    STEPS=$(build_target steps.c)
}

# run_steps FILE FIRST_MS SECOND_MS [OPTION...]: ten rounds of step10 and step11.
run_steps() {
    wallprof --engine "$SAMPLER" --quiet -o "$1" "${@:4}" -- "$STEPS" turns 2 "${3}000" "${2}000" 20
}

# total_of FUNCTION MEMBER: from changes.json.
total_of() { jq ".functions[] | select(.name == \"$1\").total.$2" changes.json; }

# bats test_tags=idle
@test "long waits of an unchanged program are noise" {
    need_command jq
    start steps.c random 20 100000 100000 0
    wallprof -p "$TARGET" --engine "$SAMPLER" --duration 2 -s 0.005 --quiet -o before.data
    wallprof -p "$TARGET" --engine "$SAMPLER" --duration 2 -s 0.005 --quiet -o after.data
    wallprof -i after.data --diff before.data -o changes.json
    assert_equal "$(jq -r '.by + " " + .unit' changes.json)" 'share percent'
    assert_between "$(jq '[.functions[] | select(.name | startswith("step")) |
        select(.total.noise | not)] | length' changes.json)" 0 2
}

# bats test_tags=idle
@test "two whole commands are compared in seconds, alike in every output" {
    need_command jq
    run_steps before.data 50 50
    run_steps after.data 50 150
    wallprof -i after.data --diff before.data -o changes.json
    assert_equal "$(jq -r '[.by, .unit, .total.noise] | join(" ")' changes.json)" 'time seconds false'
    assert_between "$(jq .total.change changes.json)" 0.8 1.2
    assert_between "$(total_of step11 change)" 0.8 1.2
    assert_equal "$(total_of step11 noise) $(total_of step10 noise)" 'false true'

    local change was now
    change=$(printf '%+.3f s' "$(total_of step11 change)")
    was=$(printf '%.3f s' "$(total_of step11 before)")
    now=$(printf '%.3f s' "$(total_of step11 after)")
    run -0 wallprof -i after.data --diff before.data
    [[ ${lines[0]} =~ ^Total\ time:\ 1\.[0-9]+\ s\ before,\ 2\.[0-9]+\ s\ after:\ \+ ]]
    assert_has "$output" "+ $change ($was -> $now) step11"
    assert_has "$(wallprof -i after.data --diff before.data --format svg)" "${lines[0]}"
    assert_has "$(wallprof -i after.data --diff before.data --format svg | grep '<title>step11 ')" \
        "$now; was $was, $change)"
    assert_has "$(wallprof -i after.data --diff before.data --format flat | grep step11)" "$change"

    run -0 wallprof -i after.data --diff before.data --diff-by share
    assert_has "${lines[0]}" 'Changes in percentage points of wall time'
    run -0 wallprof -i after.data -i after.data --diff before.data
    assert_has "${lines[0]}" 'Changes in percentage points of wall time'
}

# bats test_tags=idle
@test "--fail-above exits with 3 on a slowdown of the total, or of what the filters leave" {
    run_steps before.data 50 50
    run_steps after.data 100 100
    run -3 wallprof -i after.data --diff before.data --fail-above 50
    assert_has "$output" 'slower than --fail-above 50 allows: 1.'
    assert_lacks "$(grep ' step1[01]$' <<<"$output")" noise
    run -0 wallprof -i after.data --diff before.data --fail-above 150
    run -0 wallprof -i before.data --diff after.data --fail-above 0
    run -0 wallprof -i before.data --diff before.data --fail-above 0

    run -3 run_steps out.txt 50 150 --diff before.data --fail-above 50
    assert_has "$(<out.txt)" 'Total time: '
    run -0 run_steps out.txt 50 150 --diff before.data --fail-above 50 --focus step10
    assert_has "$(<out.txt)" 'Time in this view: '
    run -7 wallprof --engine "$SAMPLER" --diff before.data --fail-above 0 -- sh -c 'sleep 2; exit 7'
}

@test "--fail-above judges shares in points, and passes noise" {
    printf 'main;a 300\nmain;b 700\n' >before
    printf 'main;a 500\nmain;b 500\n' >after
    run -3 wallprof -i after --diff before --fail-above 19
    assert_has "$output" 'a grew from 30.00% to 50.00%'
    run -0 wallprof -i after --diff before --fail-above 21
    run -0 wallprof -i after --diff before --fail-above 1 --focus b
    printf 'main;a 5\nmain;b 5\n' >few
    run -0 wallprof -i few --diff before --fail-above 1

    start steps.c turns 1 1000 1000 0
    run -3 wallprof -p "$TARGET" -n 50 --diff before --fail-above 50
}

@test "a longer wait for a CPU shows as such" {
    sed 's/\[2,67,0,670000\],\[3,25,0,250000\]/[3,92,0,920000]/' "$DATA/format/runnable.json" >before.json
    run -0 wallprof -i "$DATA/format/runnable.json" --diff before.json --diff-by time
    assert_has "$(grep -F '[runnable: waiting for a CPU]' <<<"$output")" '+0.670 s (0.000 s -> 0.670 s'
    run -0 wallprof -i "$DATA/format/runnable.json" --diff before.json --format json
    assert_has "$output" '"name":"[runnable: waiting for a CPU]","self":{"before":0,"after":67,'
}

@test "shares are not compared with a side that has no samples in the view" {
    cp "$DATA/format/runnable.json" long.json
    wallprof -i long.json --to 0.4 -o short.json
    run -1 wallprof -i long.json --diff short.json --from 0.5 --fail-above 10
    assert_has "$output" 'no sample of the base profile lies between --from and --to'
    run -1 wallprof -i short.json --diff long.json --from 0.5
    assert_has "$output" 'no sample of this profile lies between --from and --to'
    run -1 wallprof -i long.json --diff short.json --from 0.5 --fail-above 10 --info
    run -0 wallprof -i long.json --diff short.json --from 0.5 --diff-by time

    sed 's/"sync"/"other"/' long.json >other.json
    run -0 wallprof -i long.json --diff other.json -m sync --fail-above 10
    assert_has "$output" 'absent before'
    assert_lacks "$output" 'Without sample counts'
}

@test "a pool that has no samples in the range is new to --fail-above" {
    need_command jq
    cp "$DATA/format/runnable.json" long.json
    sed 's/"sync"/"other"/' long.json >other.json
    wallprof -i long.json -i other.json -o both.json
    jq -c '.threads[0].runs |= .[:1]' both.json >ended.json
    run -0 wallprof -i both.json --diff ended.json --from 0.5 --fail-above 10
}

@test "a base of too few samples is pointed out" {
    local few='the base profile has too few samples for the shares to mean much: 3 a thread'
    start steps.c turns 1 1000 1000 0
    wallprof -p "$TARGET" --engine "$SAMPLER" -n 3 -o few.data
    wallprof -p "$TARGET" --engine "$SAMPLER" -n 20 -o enough.data
    for format in text flat svg; do
        run -0 wallprof -i enough.data --diff few.data --format "$format"
        assert_has "$output" "$few"
    done
    run -0 wallprof -p "$TARGET" --engine "$SAMPLER" -n 20 --diff few.data
    assert_has "$output" "$few"
}

@test "what a comparison cannot do is refused, and no profile is lost to it" {
    echo 'main 1' >counts
    cp "$DATA/format/version-1.json" run.json
    run -2 wallprof -i counts --fail-above 5
    assert_has "$output" '--fail-above needs a profile to compare with'
    run -2 wallprof -i counts --diff-by time
    run -2 wallprof -i counts --diff counts --diff-by speed
    run -2 wallprof -i counts --diff counts --fail-above -1
    run -1 wallprof -i run.json --diff counts --diff-by time
    assert_has "$output" 'the base profile lacks it'
    run -2 wallprof -i run.json --diff counts -o run.json
    assert_has "$output" 'would overwrite one of its profiles'
    wallprof -i run.json --diff counts -o changes.json
    run -1 wallprof -i changes.json
    assert_has "$output" 'it is a comparison'
}
