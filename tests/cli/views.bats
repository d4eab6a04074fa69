#!/usr/bin/env bats
# The view options, on gdbpmp's files and on a recording.

load recording

setup() {
    common_setup
    CEPH=$DATA/gdbpmp/ceph-osd.data
    REDIS=$DATA/gdbpmp/redis.data
}

# The sum of the counts that `--format stacks` prints with these options.
total() {
    wallprof "$@" --format stacks | awk '{ sum += $1 } END { print sum }'
}

sleepers_are() {
    [ "$(cat "/proc/$TARGET"/task/*/status | grep -c '^State:.S')" = "$1" ]
}

@test "-m and -x choose among a file's threads" {
    run -0 wallprof -i "$REDIS" -m bio_,nothing -x lazy
    assert_equal "$(grep -o '^Thread: . ([a-z_]*' <<<"$output" | xargs)" \
        'Thread: 2 (bio_close_file Thread: 3 (bio_aof_fsync'
}

@test "a view that leaves nothing says why" {
    run -1 wallprof -i "$REDIS" -m nothing
    assert_has "$output" "no thread matches -m 'nothing'"
    assert_has "$output" 'bio_close_file'
    run -1 wallprof -i "$REDIS" --focus nothing
    assert_has "$output" "no stack matches --focus 'nothing'"
    run -2 wallprof -i "$REDIS" --focus 'f('
    assert_has "$output" 'not a valid regular expression'
}

@test "a view that needs what the file lacks says so" {
    for option in --on-cpu --off-cpu --hide-idle --from=1 --to=1 --lines --kernel --wakers; do
        run -1 wallprof -i "$REDIS" "$option"
        assert_has "$output" "${option%=*} needs"
        assert_lacks "$output" 'Thread:'
    done
}

@test "--group merges pools and shows their size" {
    run -0 wallprof -i "$CEPH" --group
    assert_has "$output" '(msgr-worker-*) - 300 samples (3 threads)'
    assert_has "$output" '(tp_osd_tp) - 500 samples (5 threads)'
    assert_equal "$(total -i "$CEPH" --group)" 5900
}

@test "--focus and --ignore split the samples" {
    assert_equal "$(total -i "$REDIS" --focus '^beforeSleep$')" 63
    assert_equal "$(total -i "$REDIS" --ignore '^beforeSleep$')" 437
}

@test "--short-names folds parameters and template arguments" {
    run -0 wallprof -i "$CEPH" --short-names --format folded
    assert_has "$output" ';CommonSafeTimer<>::timer_thread;'
    assert_lacks "$output" 'const&'
    printf 'f(%s)::{lambda()#1}::operator()() const 1\n' int char >overloads.folded
    run -0 wallprof -i overloads.folded --short-names --format folded
    assert_equal "$output" 'f::{lambda#1}::operator() 2'
}

@test "several inputs merge" {
    run -0 wallprof -i "$REDIS" -i "$CEPH"
    assert_has "$output" 'Thread: 1 (redis-server) - 100 samples (pid 1931)'
    assert_has "$output" 'Thread: 6 (ceph-osd) - 100 samples (pid '
    assert_equal "$(total -i "$REDIS" -i "$CEPH")" 6400
}

@test "--diff compares runs of different lengths, and marks noise" {
    printf 'main;a 300\nmain;b 100\nmain;c 600\n' >base.folded
    printf 'main;a 142\nmain;b 22\nmain;c 36\n' >new.folded
    run -0 wallprof -i new.folded --diff base.folded
    assert_equal "${lines[3]}" ' + -42.00 (60.00% -> 18.00%) c'
    assert_equal "${lines[4]}" ' + +41.00 (30.00% -> 71.00%) a'
    assert_equal "${lines[5]}" ' + +1.00 (10.00% -> 11.00%, noise) b'
    for format in flat stacks; do
        run -0 wallprof -i new.folded --diff base.folded --format "$format"
        assert_has "${lines[2]}" '-42.00'
        assert_has "${lines[4]}" 'noise   +1.00'
    done
    run -0 wallprof -i "$CEPH" -i "$CEPH" --diff "$CEPH"
    assert_has "${lines[1]}" 'Unchanged threads: ceph-osd, '
}

@test "states, times and lines of a real recording" {
    need_command gdb
    start_target "$(build_target stuck_and_idle.c)"
    eventually sleepers_are 4
    wallprof -p "$TARGET" -n 20 --quiet -o run.data

    run -0 wallprof -i run.data --hide-idle
    assert_has "$output" '(spinner)'
    assert_has "$output" '(on-mutex)'
    assert_has "$output" '(on-rwlock)'
    assert_lacks "$output" '(on-condition)'
    assert_has "$output" '(stuck_and_idle)' # it holds the locks
    assert_has "$output" 'left out 1 idle thread'

    run -0 wallprof -i run.data --on-cpu --lines -m spinner,on-
    assert_has "$output" 'spin (stuck_and_idle.c:'
    assert_lacks "$output" '(on-mutex)'
    assert_equal $(($(total -i run.data --on-cpu) + $(total -i run.data --off-cpu))) 100

    middle=$(wallprof -i run.data --info |
        awk '/^Duration:/ { print $2 / ($3 == "ms" ? 2000 : 2) }')
    assert_equal $(($(total -i run.data --to "$middle") + $(total -i run.data --from "$middle"))) 100
}

@test "--hide-idle keeps a thread for each request, and those on a file lock or in a write" {
    local engine
    start requests.c 1000
    for engine in $ENGINES trace; do
        [ "$engine" != trace ] || need_perf_events
        wallprof -p "$TARGET" --engine "$engine" --duration 1 --quiet -o run.data
        run -0 wallprof -i run.data --hide-idle
        assert_has "$output" '(locker)'
        assert_has "$output" '(writer)'
        assert_lacks "$output" '(spare)'
        assert_between "$(grep -c '% query_db' <<<"$output")" 3 12
    done
}

@test "every output shows the wait for a CPU, and a saved one keeps it as a state" {
    local queued=$DATA/format/runnable.json frame='[runnable: waiting for a CPU]' format
    run -0 wallprof -i "$queued"
    assert_equal "${lines[0]}" 'Thread: 1 (sync) - 100 samples (67% waiting for a CPU)'
    assert_equal "${lines[3]}" "  + 67.00% $frame"
    run -0 wallprof -i "$queued" --format flat
    assert_has "$output" " 33.00%    33  100.00%   100  fdatasync"
    run -0 wallprof -i "$queued" --format folded
    assert_equal "$output" "sync;main;fdatasync 33"$'\n'"sync;main;fdatasync;$frame 67"
    for format in stacks svg speedscope; do
        assert_has "$(wallprof -i "$queued" --format "$format")" "$frame"
    done
    wallprof -i "$queued" --format pprof | gunzip | grep -qaF "$frame"
    assert_equal "$(total -i "$queued" --on-cpu)" 8
    assert_equal "$(total -i "$queued" --focus runnable)" 67

    wallprof -i "$queued" --short-names -o out.data
    assert_equal "$(state_share sync runnable)" 67
    assert_lacks "$(wallprof -i out.data --format json)" "$frame"
}

@test "the closing line counts samples as the outputs do, and all say when they are too few" {
    local few='too few samples for the shares to mean much: 4 a thread at most'
    start stuck_and_idle.c
    run -0 wallprof -p "$TARGET" -n 4 -o run.data
    assert_has "$output" '20 samples of 5 threads in '
    assert_has "$output" '(4 rounds)'
    assert_has "$output" "$few"
    assert_has "$(wallprof -i run.data --format svg)" '>20 samples of 5 threads in '
    for option in --format=text --format=flat --format=svg --info; do
        run -0 wallprof -i run.data "$option"
        assert_has "$output" "$few"
    done

    run -0 wallprof -p "$TARGET" -n 20 -o run.data
    assert_lacks "$output$(wallprof -i run.data --info)" 'too few'
}
