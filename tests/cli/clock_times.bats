#!/usr/bin/env bats
# --from and --to by the clock, and --diff rest.
# shellcheck disable=SC2030,SC2031 # each test sets the zone that it needs

load helpers

# Ten seconds from 2023-11-14 23:59:55 UTC. The worker waits for a mutex from 4 s to 6 s.
SHOP=$DATA/format/waits.json

setup() {
    common_setup
    export TZ=UTC0
}

# worker OPTION...: its samples that ran, and those that waited.
worker() {
    wallprof -i "$SHOP" -m worker --format folded "$@" |
        awk '/compute/ { ran = $NF } /mutex/ { waited = $NF } END { print ran + 0, waited + 0 }'
}

@test "clock times choose the samples, across midnight and in any zone" {
    assert_equal "$(worker --from 23:59:59 --to 00:00:01)" "0 200"
    assert_equal "$(worker --from 23:59:58.5 --to 0:00:00.25)" "50 125"
    assert_equal "$(worker --from 00:00)" "400 100"
    assert_equal "$(worker --from 23:59)" "800 200"
    assert_equal "$(worker --from 3 --to 00:00)" "100 100"
    assert_equal "$(worker --from 23:00 --to 01:00)" "800 200"
    assert_equal "$(worker --from '2023-11-14 23:59:59' --to 2023-11-15T00:00)" "0 100"
    export TZ=EST5
    assert_equal "$(worker --from 18:59:59 --to 19:00:01)" "0 200"
    assert_equal "$(worker --from 23:59:59Z --to '00:00:01 UTC')" "0 200"
    assert_equal "$(worker --from 01:59:59+02:00 --to '2023-11-15 02:00:01+02:00')" "0 200"
}

@test "a time that occurs twice is the one in the recording" {
    # Summer time ends during the recording, whose clock goes from 00:59:59 back to 00:00:00.
    export TZ=WIN0SUM,J1,J319/1
    assert_equal "$(worker --from 00:59:59 --to 00:00:01)" "0 200"
}

@test "a time outside the recording is an error that gives its span" {
    local span="it runs from 2023-11-14 23:59:55.0 to 2023-11-15 00:00:05.0 UTC"
    for times in --from=12:00 --to=12:00 --from=00:00:06 --to=23:59:50 --from=2023-11-13T23:59:59 \
        "--from=00:01 --to=00:02" "--from=23:50 --to=23:55"; do
        # shellcheck disable=SC2086 # one or two words
        run -1 wallprof -i "$SHOP" $times
        assert_has "$output" "is outside the recording"
        assert_has "$output" "$span"
    done
    run -1 wallprof -i "$SHOP" --from 00:00:02 --to 23:59:58
    assert_has "$output" "--from is not before --to"
}

@test "a wrong clock time, and a profile with no clock, are refused" {
    for time in 24:00 12:60 12: 12:30:61 12:30:10. 12:30x '2023-02-30 12:00' :30; do
        run -2 wallprof -i "$SHOP" --from "$time"
        assert_has "$output" "--from takes a clock time such as"
    done
    run -1 wallprof -i "$DATA/format/runnable.json" --from 12:00
    assert_has "$output" "does not say when it began"
    run -1 wallprof -i "$DATA/gdbpmp/redis.data" --to 12:00
    assert_has "$output" "need sample times"
}

@test "--diff rest compares a range with all that is outside it, in every output" {
    local range=(-i "$SHOP" --from 23:59:58 --to 00:00:01 --diff rest)
    run -0 wallprof "${range[@]}"
    assert_has "$output" "Thread: worker - 700 samples before, 300 samples after"
    assert_has "$output" "+66.67 (0.00% -> 66.67%"
    for format in flat stacks svg json folded; do
        assert_has "$(wallprof "${range[@]}" --format "$format" --group --hide-idle)" pthread_mutex_lock
    done
    run -0 wallprof "${range[@]}" --format folded -m janitor
    assert_equal "$(sort <<<"$output" | cut -d ' ' -f 3)" $'50\n250'
    run -3 wallprof -i "$SHOP" --from 4 --to 6 --diff rest --fail-above 50
    assert_has "$(wallprof -i "$SHOP" --to 4 --diff rest)" "worker - 600 samples before, 400 samples after"
}

@test "the command that --stalls prints works" {
    local options
    read -ra options < <(wallprof -i "$SHOP" --stalls -m worker | grep -o -- '--from .*')
    run -0 wallprof -i "$SHOP" "${options[@]}"
    assert_has "$output" "+100.00 (0.00% -> 100.00%) pthread_mutex_lock"
}

@test "--diff rest needs a range with something outside it, and a file of that name wins" {
    run -2 wallprof -i "$SHOP" --diff rest
    assert_has "$output" "choose one with --from and --to"
    run -2 wallprof -i "$SHOP" --to 1 --diff rest --diff-by time
    assert_has "$output" "only by share"
    run -1 wallprof -i "$SHOP" --to 20 --diff rest
    assert_has "$output" "needs samples both between --from and --to, and outside them"
    run -1 wallprof -i "$SHOP" --from 23:59 --diff rest
    assert_has "$output" "there is no rest"
    cp "$SHOP" rest
    run -0 wallprof -i "$SHOP" --from 23:59:59 --to 00:00:01 --diff rest
    assert_has "$output" "1200 samples before, 1200 samples after"
}
