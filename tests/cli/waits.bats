#!/usr/bin/env bats
# --waits, the forms that it shares with --why and --stalls, and a recording's closing lines.
# shellcheck disable=SC2030,SC2031,SC2154 # each test sets the variables that it reads; run sets $stderr

load recording

SHOP=$DATA/format/waits.json

# section TEXT: the part of the report whose heading holds that.
section() { awk -v text="$1" '/^[A-Z]/ { inside = index($0, text) } inside' <<<"$output"; }
headings() { grep -E '^(Wait|Lock) [0-9]' <<<"$output"; }

# Starts a service whose four workers wait for a file lock that $HOLDER has.
start_locked_out() {
    exec 7>state.lock
    flock 7
    background sleep 100
    HOLDER=$PID
    exec 7>&-
    start incidents.c flock state.lock
    eventually four_wait_for_the_file
}
four_wait_for_the_file() { (($(grep -c -- "-> *FLOCK.* $TARGET " /proc/locks) == 4)); }

@test "waits are ranked by object or call site, with their peers, and the idle ones come last" {
    run -0 wallprof -i "$SHOP" --waits
    assert_equal "$(headings)" "\
Wait 1: a lock with no known holder - 20.00 s waited by 2 threads, in acquire_lock
Wait 2: a connection to 127.0.0.1:8081 - 10.00 s waited by 1 thread
Wait 3: fdatasync /srv/cache.db - 3.00 s waited by 1 thread
Wait 4: mutex cache_lock - 2.00 s waited by 1 thread"
    assert_has "$(section 8081)" "100.00%  prices (pid 77), which was not recorded
  To include pid 77: wallprof -p 10,77 --waits"
    assert_has "$(section cache_lock)" $'What the holder was doing:\n+ 100.00% main\n + 100.00% rebuild'
    assert_equal "$(section "Idle waits")" $'Idle waits:\n\n    17.00 s  a timer: ticker and 1 more in nap'

    run -0 wallprof -i "$SHOP" --waits -t 10
    assert_has "$(section Shorter)" "2.00 s  mutex cache_lock: worker in serve; held by janitor (11)"
    run -0 wallprof -i "$SHOP" --waits -m worker --from 5 --short-names
    assert_equal "$(headings)" "Wait 1: mutex cache_lock - 1.00 s waited by 1 thread"
    assert_has "$output" "100.00% fdatasync"
}

@test "--locks ranks a long wait with no known holder above a short one for a mutex" {
    run -0 wallprof -i "$SHOP" --locks
    assert_equal "$(headings)" "\
Lock 1: a lock with no known holder - 20.00 s waited by 2 threads, in acquire_lock
Lock 2: mutex cache_lock - 2.00 s waited by 1 thread"
    run -0 wallprof -i "$SHOP" --locks -m session
    assert_lacks "$output" "No thread was seen"
}

@test "each engine gives a file lock's holder, and what that did if it is recorded" {
    start_locked_out
    for engine in $ENGINES trace; do
        [ "$engine" != trace ] || need_perf_events
        run -0 wallprof -p "$TARGET" --engine "$engine" --duration 0.5 --waits -o run.data --quiet
        assert_has "$(section "Wait 1: file lock $PWD/state.lock")" "waited by 4 threads"
        assert_has "$(section state.lock)" "sleep (pid $HOLDER), which was not recorded"
        assert_has "$(section "Idle waits")" "reporter and 3 more in take"
        run -0 wallprof -i run.data --locks
        assert_has "$(section "Lock 1: file lock")" "wallprof -p $TARGET,$HOLDER --locks"
    done
    run -0 wallprof -p "$TARGET,$HOLDER" -n 5 --waits
    [[ $(section state.lock) == *"%  sleep (pid $HOLDER)"$'\n'*"holder was doing:"*nanosleep*Where* ]] ||
        fail "$output"
}

@test "a deadlock through a child and a pipe is told in those words" {
    need_command python3
    start_target python3 -c '
import os
reader, writer = os.pipe()
if os.fork() == 0:
    os.close(reader)
    os.write(writer, bytes(1 << 20))
os.close(writer)
print("ready", flush=True)
os.wait()'
    local child
    read -r child <"/proc/$TARGET/task/$TARGET/children" || :
    end_later "$child"
    eventually is_in_state "$child" S
    run -0 --separate-stderr wallprof -p "$TARGET" --children -n 30 --waits
    [[ ${lines[0]} == "DEADLOCK: "*"(pid $TARGET) waits for the end of its child "*"(pid $child), which waits for full pipe:["*"], whose other end is "*"(pid $TARGET)" ]] ||
        fail "$output"
    assert_has "$output" "(pid $TARGET) waits for a child's end in:"
    assert_has "$stderr" "${lines[0]}"
}

@test "other formats get the object as the innermost frame, and a saved profile stays whole" {
    run -0 wallprof -i "$SHOP" --waits --format folded
    assert_has "$output" "worker;main;serve;compute 800
worker;main;serve;pthread_mutex_lock;[mutex cache_lock] 200"
    for format in svg speedscope flat stacks; do
        assert_has "$(wallprof -i "$SHOP" --waits --format "$format")" "[fdatasync /srv/cache.db]"
        assert_lacks "$(wallprof -i "$SHOP" --format "$format")" cache.db
    done
    for file in whole.data whole.json; do
        run -0 wallprof -i "$SHOP" --waits --why -o "$file"
        assert_has "$output" "Wait 4: mutex cache_lock"
        assert_equal "$(wallprof -i "$file" --format json)" "$(wallprof -i "$SHOP" --format json)"
    done
    run -0 wallprof -i "$SHOP" --waits -o waits.txt
    assert_empty "$output"
    assert_equal "$(<waits.txt)" "$(wallprof -i "$SHOP" --waits)"
}

@test "pprof gets the object as a label" {
    [ -n "${GO:-}" ] || skip "GO is not set"
    wallprof -i "$SHOP" --waits -o out.pb.gz
    run -0 "$GO" tool pprof -symbolize=none -raw out.pb.gz
    assert_has "$output" "wait:[fdatasync /srv/cache.db]"
}

@test "a comparison shows a change of object, but not of an address" {
    sed 's/cache\.db/old.db/; s/0x7f/0x55/g' "$SHOP" >base.json
    run -0 wallprof -i "$SHOP" --diff base.json --waits --format folded
    assert_has "$output" "[fdatasync /srv/cache.db] 0 300"
    assert_has "$output" "[fdatasync /srv/old.db] 300 0"
    assert_has "$output" "pthread_cond_wait;[futex] 2000 2000"
    run -1 wallprof -i "$SHOP" --diff "$DATA/format/version-1.json" --waits
    assert_has "$output" "only one of the two profiles says"
}

@test "--format json gives the three reports as data" {
    need_command jq
    wallprof -i "$SHOP" --why --stalls=2.5s --waits -v --format json >report.json
    run -0 jq -c '.format, (.why.findings[1] | .kind, .wait.object, .site.function, .causes[0].peer),
        (.stalls | map([.start, .end, .thread.name])),
        (.waits.groups | map(.use), (.[3] | .time, .peers[0].name, .peer_stacks[0].stack))' report.json
    assert_equal "$output" '"wallprof-report"
"wait"
"127.0.0.1:8081"
"fetch"
{"pid":77,"process":"prices"}
[[3500000,6500000,"janitor"]]
["blocked","blocked","blocked","blocked","idle"]
2000000
"janitor"
["fdatasync","rebuild","main"]'
    cp "$SHOP" run.json
    run -2 wallprof -i run.json --why --format json -o run.json
    assert_has "$output" "the report would overwrite its profile"
}

@test "an imported or grouped profile gets what its data supports" {
    wallprof -i "$SHOP" --group -o grouped.data
    run -0 wallprof -i grouped.data --waits
    assert_has "$(section "20.00 s waited by 2 threads")" "100.00%  session ×2"
    run -0 wallprof -i "$DATA/text/redis.gdb.txt" --waits
    assert_has "$output" "3 samples  a sleep: bio_close_file and 2 more in bioProcessBackgroundJobs"
    assert_has "$output" "does not say what each wait was on"
    run -1 wallprof -i "$DATA/text/redis.gdb.txt" --waits --format folded
    assert_has "$output" "needs the objects of waits"
    run -1 wallprof -i "$DATA/text/ceph-osd.perf.txt" --waits
    assert_has "$output" "CPU time only"
    run -1 --separate-stderr wallprof -i "$DATA/gdbpmp/redis.data" --why --stalls
    assert_empty "$output"
}

@test "options that do not go with the reports are refused" {
    run -2 wallprof -i "$SHOP" --why --diff "$SHOP"
    assert_has "$output" "--why shows one profile"
    run -2 wallprof -i "$SHOP" --stalls --format folded
    assert_has "$output" "--stalls prints its report"
    run -2 wallprof -i "$SHOP" --stalls=0
    assert_has "$output" "--stalls takes a number of seconds above 0"
    run -2 wallprof -p $$ --bundle-skip gdb
    assert_has "$output" "--bundle-skip needs a bundle"
    run -1 wallprof -i "$SHOP" --why -m nobody
    assert_has "$output" "no thread matches"
}

@test "on a terminal the reports are text" {
    need_command script
    for option in --why --stalls --waits; do
        TERM=xterm timeout -s KILL 20 script -qec "'$WALLPROF' -i '$SHOP' $option" screen >/dev/null </dev/null
        assert_has "$(<screen)" "mutex cache_lock"
        assert_lacks "$(<screen)" $'\e[?1049h'
    done
}

@test "the closing lines give the first finding once, also through --via" {
    start_locked_out
    PATH=$(dirname "$WALLPROF"):$PATH
    for via in "" --via=env; do
        run -0 wallprof -p "$TARGET" --engine native -n 30 -o run.data $via
        assert_equal "$(grep -c '^wallprof: worker ×4 wait .* for file lock' <<<"$output")" 1
        assert_has "$output" "held by sleep (pid $HOLDER)"
        assert_has "$output" "wallprof: --why gives"
        run -0 --separate-stderr wallprof -p "$TARGET" --engine native -n 30 --why $via
        assert_has "$output" "1. worker ×4 wait"
        assert_lacks "$stderr" "file lock"
        assert_has "$stderr" "the samples were not saved"
    done
    run -0 wallprof -p "$TARGET" --engine native -n 30 -o run.data --quiet
    assert_empty "$output"
    start incidents.c idle
    run -0 wallprof -p "$TARGET" --engine native -n 30 -o run.data
    assert_equal "${#lines[@]}" 1
}

@test "--why ends after ten seconds, whatever the interval" {
    start incidents.c idle
    run -0 timeout -s KILL 60 "$WALLPROF" -p "$TARGET" --engine native -s 1 --why
    [[ $output =~ \ threads,\ (9|1[0-9])\.[0-9]+\ s\ from ]] || fail "$output"
}

# shop_with FILTER: --waits of the shop's profile, changed by jq.
shop_with() {
    need_command jq
    jq "$1" "$SHOP" >changed.json
    run -0 wallprof -i changed.json --waits
}

@test "a lock with no known holder is one wait, whichever call its waiters sleep in" {
    shop_with '.frames[13].name = "pipe:[7]" | .frames[11].name = "epoll_wait" |
        .activities[4] = {stack: 12, state: "sleeping", wait: "poll"} |
        .activities[5] = {stack: 12, state: "sleeping", wait: "pipe", object: 14} |
        .threads[2].runs = [[5, 900, 0, 9000000]]'
    assert_equal "$(headings | grep acquire_lock)" \
        "Wait 1: a lock with no known holder - 19.00 s waited by 2 threads, in acquire_lock"
}

@test "a wait's line gives no one function, peer or count as that of all its waiters" {
    shop_with '.activities[4:6] = [{stack: 12, state: "sleeping", wait: "socket", object: 17, peer: 77},
        {stack: 16, state: "sleeping", wait: "socket", object: 17, peer: 78}] |
        .threads[2].runs = [[5, 900, 0, 9000000]]'
    assert_has "$(section "Idle waits")" \
        "session and 1 more in fetch and 1 other function; at the other end is a process (pid 78), which was not recorded, and 1 more"

    shop_with '.activities[6].connections = 3'
    assert_has "$(headings)" ": 3 connections to 127.0.0.1:8081 - 10.00 s waited by 1 thread"
    shop_with '.activities[6].connections = 3 | .threads[5].runs[0][0] = 7'
    assert_has "$(headings)" ": connections to 127.0.0.1:8081 - 20.00 s waited by 2 threads"
}

@test "without objects, a sync is named by its call" {
    run -0 wallprof -i "$SHOP" -o shop.folded
    run -0 wallprof -i shop.folded --waits
    assert_has "$output" $': fdatasync - 300 samples waited, in rebuild\n\n  Where they waited:'
}
