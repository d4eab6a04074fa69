#!/usr/bin/env bats
# Views, reports and formats of several processes, on profiles that are written here.

load helpers

setup() {
    common_setup
    need_command jq
}

# profile FILE EXPRESSION: writes a profile of ten seconds. The expression gives `processes`, each
# with `threads` or with the `runs` of its one thread, and may give `metadata` and `traits`.
profile() {
    jq -n '
        def run($activity; $seconds): [$activity, $seconds * 10, 0, $seconds * 1e6];
        def work($seconds): run(1; $seconds);
        def nap($seconds): run(2; $seconds);
        def wait_for($tid): run({stack: 4, state: "sleeping", lock: 5, mutex: true, holder: $tid}; 10);
        def wait_shared($tid): wait_for($tid) | .[0].shared = true;
        def titled($pid; $title): {$pid, name: "db", $title, retitled: true, parent: 1};
        '"$2"'
        | [.processes[] | {pid, process_start: (.start // 0)} +
           (.threads[]? // (select(.runs) | {name, tid: .pid, runs})) |
           if .runs[0] then .runs[0][2] = .process_start else . end] as $threads
        | [$threads[].runs[][0] | objects] as $waits
        | {format: "wallprof-profile", version: 1,
           traits: ({threads: true, times: true, states: true, locks: true} + .traits),
           metadata: ({pid: .processes[0].pid, duration: 1e7, rounds: 100} + .metadata),
           processes: [.processes[] | del(.threads, .runs)],
           modules: (.modules // []),
           frames: [{name: ("main", "work", "poll", "pthread_mutex_lock")}, {name: "gate", data: true}],
           stacks: [[0, 1], [1, 2], [1, 3], [1, 4], [0, 5]],
           activities: ([{stack: 2, state: "running"}, {stack: 3, state: "sleeping"}] + $waits),
           threads: ($threads | .[].runs[][0] |=
                     if type == "object" then . as $wait | ($waits | index($wait)) + 3 else . end)}
    ' >"$1"
}

service() {
    profile "$1" '{processes: [
        {pid: 1, name: "init", title: "init --secret", cpu_time: 1000, runs: [nap(10)]},
        {pid: 2, parent: 1, name: "web", title: "web -p 80", threads: [
            {name: "web", tid: 2, runs: [nap(10)]},
            {name: "io-1", tid: 20, runs: [work(2), nap(8)]},
            {name: "io-2", tid: 21, runs: [work(1), nap(9)]}]},
        {pid: 3, parent: 2, name: "cc", title: "cc a.c", start: 2e6, end: 8e6, cpu_time: 6e6,
         runs: [work(6)]},
        {pid: 4, parent: 1, name: "cc", title: "cc b.c", runs: [work(1), nap(9)]},
        {pid: 5, parent: 1, start: 1e6, end: 1001000}]}'
}

database() {
    profile "$1" '{processes: [
        {pid: 1, name: "db", title: "db -D /data"},
        titled(2; "db: checkpointer"),
        titled(3; "db: walwriter"),
        (range(10; 13) | titled(.; "db: app shop 10.0.0.1(50\(.)) \(if . == 10 then "SELECT" else "idle" end)")),
        (range(13; 15) | titled(.; "db: app shop 10.0.0.1(50\(.)) UPDATE waiting")),
        titled(15; "db: app shop [local] idle") + {titles: [
            {text: "db: app shop [local] idle", time: 6, retitled: true},
            {text: "db: app shop [local] VACUUM", time: 3, retitled: true},
            {text: "db -D /data", time: 1}]}
    ] | map(.runs = [nap(10)])}'
}

build() {
    profile "$1" '{processes: [{pid: 1, name: "make", title: "make", runs: [nap(10)]},
        (range(100; 3100) | {pid: ., parent: 1, name: "cc1", start: ., end: (. + 1e6), cpu_time: 1e6,
                             titles: [{text: "make", time: 990}, {text: "rare", time: 5}],
                             title: ("cc1 " + "-Ifolder " * 110 + "file\(.).c"), runs: [work(1)]})]}'
}

# one FILE CHANGES: the profile of one process, with a jq filter applied to its description.
one() {
    profile "$1" '{metadata: {host: "alpha", started: 1e15},
                   processes: [{pid: 7, name: "osd", title: "osd -i 0", runs: [work(10)]}]} | '"$2"
}

folded() { wallprof --format folded "$@"; }
first_frames() { folded "$@" | cut -d';' -f1 | uniq | paste -sd'|'; }
headings() { wallprof "$@" | grep '^Process: '; }

@test "folded stacks start with the process, and have a thread where that says more" {
    service in.json
    assert_equal "$(folded -i in.json)" 'cc (pid 3);main;work 60
web;web;main;poll 100
web;io-1;main;work 20
web;io-1;main;poll 80
web;io-2;main;work 10
web;io-2;main;poll 90
cc (pid 4);main;work 10
cc (pid 4);main;poll 90
init;main;poll 100'
    assert_equal "$(folded -i in.json | folded -i -)" "$(folded -i in.json)"
    assert_equal "$(folded -i in.json -m init -v)" 'init;poll;main 100'
    assert_equal "$(folded -i in.json --on-cpu --from 1 --to 3)" \
        $'web;io-1;main;work 10\ncc (pid 3);main;work 10'
}

@test "the text reports have a heading for each process, busiest first" {
    service in.json
    run -0 wallprof -i in.json
    assert_has "$output" $'Process: cc (pid 3)\nThread: 5 (cc) - 60 samples (pid 3)'
    assert_equal "$(headings -i in.json | paste -sd'|')" \
        'Process: cc (pid 3)|Process: web (pid 2)|Process: cc (pid 4)|Process: init (pid 1)'
    run -0 wallprof -i in.json --format flat
    assert_has "$output" '560 samples in 6 threads of 4 processes'
    assert_has "$output" 'Process: web (pid 2) - 300 samples, 53.57% of all'
    assert_has "$output" ' 10.00%    30   10.00%    30  work'
    run -0 wallprof -i in.json --format stacks
    assert_has "$output" $'Process: web (pid 2) - 300 samples, 53.57% of all\n    270 poll,main'
}

@test "the text tree is read back with its processes" {
    database db.json
    service web.json
    for file in db.json web.json; do
        wallprof -i "$file" -o tree.txt
        folded -i tree.txt >again 2>messages
        assert_empty "$(<messages)"
        assert_equal "$(sort again)" "$(folded -i "$file" | sort)"
    done
    assert_has "$(<again)" "cc (pid 3);main;work 60"
    assert_equal "$(wallprof -i web.json --group | folded -i - 2>&1 | grep -c wallprof:)" 0
}

@test "a text tree keeps its processes when it is indented, or has blanks at its lines' ends" {
    database db.json
    for change in 's/$/  /' 's/^/    /'; do
        wallprof -i db.json | sed "$change" >tree.txt
        assert_equal "$(folded -i tree.txt 2>&1 | sort)" "$(folded -i db.json | sort)"
    done
}

@test "the flame graph, pprof and speedscope name the process" {
    service in.json
    run -0 wallprof -i in.json --format svg
    assert_has "$output" 'data-depth="1" data-start="160" data-weight="300"><title>web (pid 2) ('
    assert_has "$output" 'data-depth="2" data-start="160" data-weight="100"><title>io-1 ('
    assert_has "$output" '6 threads of 4 processes'
    wallprof -i in.json -o out.speedscope.json
    assert_equal "$(jq -c '[.profiles[:3][].name]' out.speedscope.json)" \
        '["cc (pid 3)","web (pid 2): web (tid 2)","web (pid 2): io-1 (tid 20)"]'
    [ -n "${GO:-}" ] || skip "GO is not set"
    wallprof -i in.json -o out.pb.gz
    run -0 "$GO" tool pprof -symbolize=none -raw out.pb.gz
    assert_has "$output" 'pid:[2] process:[web] state:[running] thread:[io-1] tid:[20]'
}

@test "gdbpmp tells the processes apart" {
    [ -n "${GDBPMP:-}" ] || skip "GDBPMP is not set"
    [ ! -d "$GDBPMP" ] || GDBPMP=$GDBPMP/gdbpmp.py
    service in.json
    wallprof -i in.json -o out.data
    run -0 python3 "$GDBPMP" -i out.data -w 80
    assert_has "$output" 'Thread: 3 (web (pid 2): io-1) - 100 samples'
    assert_has "$output" 'Thread: 5 (cc (pid 3)) - 60 samples'
    assert_has "$output" 'Thread: 6 (cc (pid 4)) - 100 samples'
}

@test "--group merges like processes, and pools threads only within them" {
    service in.json
    assert_equal "$(folded -i in.json --group --on-cpu)" $'cc;main;work 70\nweb;io-*;main;work 30'
    profile two.json '{processes: [(1, 2, 3) | {pid: ., name: (if . == 3 then "b" else "a" end),
                                   threads: [{name: "io", tid: (. + 10), runs: [work(1)]}]}]}'
    assert_equal "$(folded -i two.json --group)" $'a;io;main;work 20\nb;io;main;work 10'
}

@test "a group has those with samples in the range, even if a lone thread was renamed by exec" {
    profile in.json '{processes: [
        {pid: 1, name: "cc", runs: [work(1)]},
        {pid: 2, name: "cc", threads: [{name: "as", tid: 2, runs: [work(1)]}]},
        {pid: 3, name: "cc", start: 5e6, runs: [work(1)]}]}'
    assert_equal "$(folded -i in.json --group)" 'cc;main;work 30'
    assert_equal "$(folded -i in.json --diff in.json)" 'cc;main;work 30 30'
    assert_equal "$(headings -i in.json --group --to 2)" 'Process: cc (2 processes)'
}

@test "--group merges sessions, but keeps apart those that wait and other roles" {
    database db.json
    expected='Process: db: app shop 10.0.0.1(*) UPDATE waiting (2 processes)
Process: db (pid 1)
Process: db: checkpointer (pid 2)
Process: db: walwriter (pid 3)
Process: db: app shop 10.0.0.1(*) * (3 processes)
Process: db: app shop [local] idle (pid 15)'
    assert_equal "$(headings -i db.json --group)" "$expected"
    assert_equal "$(first_frames -i db.json --group --hide-idle --quiet)" \
        'db: app shop 10.0.0.1(*) UPDATE waiting'
    wallprof -i db.json --group -o saved.data
    assert_equal "$(headings -i saved.data)" "$expected"
    assert_equal "$(headings -i saved.data --group)" "$expected"
    assert_has "$(wallprof -i saved.data --info)" '  db: app shop 10.0.0.1(5010) SELECT'
}

@test "-m and -x match a process's name and its own titles, but not its arguments" {
    service in.json
    database db.json
    assert_equal "$(folded -i in.json -m web -x io-2 --on-cpu)" 'web;io-1;main;work 20'
    assert_equal "$(first_frames -i in.json -x web,cc)" init
    assert_equal "$(first_frames -i db.json -m checkp,VACUUM)" 'db: checkpointer|db: app shop [local] idle'
    run -1 wallprof -i db.json -m /data
    run -1 wallprof -i in.json -m secret
    assert_has "$output" 'the processes are named init, web, cc; the threads are named init, web, io-1'
    profile alone.json '{processes: [{pid: 1, name: "web", threads: [{name: "io", runs: [work(1)]}]}]}'
    run -1 wallprof -i alone.json -m web
}

@test "--hide-idle keeps the sleep of a short-lived process, unless it has children" {
    profile in.json '{processes: [
        {pid: 1, name: "service", runs: [nap(10)]},
        {pid: 2, parent: 1, name: "sh", start: 1e6, end: 4e6, runs: [nap(3)]},
        {pid: 3, parent: 2, name: "sleep", start: 1e6, end: 4e6, runs: [nap(3)]},
        {pid: 4, parent: 1, name: "spare", start: 1e6, runs: [nap(9)]}]}'
    assert_equal "$(folded -i in.json --hide-idle --quiet)" 'sleep;main;poll 30'
}

@test "--info shows the tree of processes, with their times, commands and other titles" {
    service in.json
    assert_has "$(wallprof -i in.json --info)" 'Processes: 5
     pid       wall        CPU  command
       1    10.00 s     1.0 ms  init --secret
       2    10.00 s          -    web -p 80
       3     6.00 s     6.00 s      cc a.c
       4    10.00 s          -    cc b.c
       5     1.0 ms          -    (name not known)
'
    database db.json
    assert_has "$(wallprof -i db.json --info | tr -s ' ')" \
        $'[local] idle\n also 30.0%: db: app shop [local] VACUUM\n\nThreads'
}

@test "a pid that is used again is two processes, each with its own children" {
    profile in.json '{processes: [
        {pid: 2, name: "sh", title: "first", start: 1, end: 2e6, runs: [work(1)]},
        {pid: 2, name: "sh", title: "second", start: 5e6, runs: [work(1)]},
        {pid: 3, parent: 2, name: "late", start: 6e6}, {pid: 4, parent: 2, name: "early", start: 1e6},
        {pid: 8, parent: 9, name: "circle"}, {pid: 9, parent: 8, name: "round"}]}'
    assert_equal "$(first_frames -i in.json)" 'sh (pid 2)|sh (pid 2, from 5.00 s)'
    assert_equal "$(wallprof -i in.json --info | grep -A 6 'CPU  command' | cut -c 33- | paste -sd'|')" \
        'command|first|  early|second|  late|circle|  round'
}

@test "a build's thousands of processes are summed up" {
    build in.json
    wallprof -i in.json --info >info
    assert_has "$(head -n 25 info | tr -s ' ')" '3000 3000.00 s 3000.00 s cc1'
    assert_equal "$(grep -c 'cc1 -I.*\.\.\..* file[0-9]*\.c$' info)" 3000
    (($(wc -L <info) < 160 && $(wc -l <info) < 3040))
    assert_equal "$(wallprof -i in.json --info -w 2000 | grep -cF ...)" 0
    assert_has "$(wallprof -i in.json --format flat | head -n 3)" 'Process: cc1 (3000 processes) - '
    assert_has "$(wallprof -i in.json --format svg)" '<title>cc1 (3000 processes) (30000 samples'
    assert_equal "$(folded -i in.json | wc -l)" 3001
}

@test "a merge keeps hosts, programs and runs apart, also once it is saved" {
    one a.json .
    one host.json '.metadata.host = "beta"'
    one short.json '.metadata += {host: "beta", duration: 4e6} | .processes[0].runs = [work(4)]'
    assert_has "$(wallprof -i a.json -i short.json --info | tr -s ' ')" '7 4.00 s - on beta'
    wallprof -i a.json -i host.json -o both.data
    assert_equal "$(first_frames -i both.data)" 'osd (pid 7 on alpha)|osd (pid 7 on beta)'
    assert_equal "$(folded -i both.data -i host.json)" \
        $'osd (pid 7 on beta);main;work 200\nosd (pid 7 on alpha);main;work 100'
    assert_has "$(wallprof -i both.data --info)" 'on beta: osd -i 0'
    assert_equal "$(wallprof -i both.data | first_frames -i -)" "$(first_frames -i both.data)"

    one program.json '.processes[0].name = "mon"'
    assert_equal "$(first_frames -i a.json -i program.json)" 'osd|mon'
    one arguments.json '.processes[0].title = "osd -i 1"'
    one later.json '.metadata.started += 6e7 | .traits.whole_run = true'
    one placed.json '.modules = [{path: "osd", start: "0x1000"}]'
    one moved.json '.modules = [{path: "osd", start: "0x2000"}]'
    for other in arguments later moved; do
        assert_equal "$(first_frames -i placed.json -i "$other.json")" 'osd (pid 7)|osd (pid 7, input 2)'
    done
}

@test "two recordings of one process merge into one process" {
    one a.json '.modules = [{path: "osd", start: "0x1000"}] | .processes[0].title = "osd: busy"'
    one b.json '.modules = [{path: "osd", start: "0x1000"}] | .metadata.started += 6e7'
    assert_equal "$(folded -i a.json -i b.json)" 'osd;main;work 200'
    assert_lacks "$(wallprof -i a.json -i b.json)" Process:
    service c.json
    assert_equal "$(headings -i c.json -i c.json)" "$(headings -i c.json)"
}

@test "a process that two inputs have gets the titles, times and children of both" {
    profile a.json '{metadata: {started: 1e15}, processes: [{pid: 1, name: "db", runs: [nap(10)]},
        titled(2; "db: idle") + {cpu_time: 1e6, runs: [nap(10)]},
        titled(3; "db: idle") + {runs: [nap(10)]}]}'
    profile b.json '{metadata: {started: (1e15 + 6e7), duration: 3e7}, processes: [
        {pid: 1, name: "db", runs: [nap(30)]},
        titled(2; "db: VACUUM") + {cpu_time: 2e7, runs: [work(20), nap(10)], titles: [
            {text: "db: VACUUM", time: 25e6, retitled: true}, {text: "db: idle", time: 5e6, retitled: true}]},
        titled(3; "db: idle") + {runs: [nap(30)]},
        titled(4; "db: new") + {runs: [nap(30)]}]}'
    wallprof -i a.json -i b.json -o both.data
    assert_has "$(wallprof -i both.data --info)" '
       1    40.00 s          -  db
       2    40.00 s    21.00 s    db: VACUUM
                                    also 37.5%: db: idle
       3    40.00 s          -    db: idle
       4    30.00 s          -    db: new
'
    assert_equal "$(first_frames -i both.data -m VACUUM)" 'db: VACUUM'
}

@test "a merge does not hide a session that waited in only one input" {
    for title in idle 'UPDATE waiting'; do
        profile "$title.json" '{processes: [{pid: 1, name: "db"}, titled(2; "db: '"$title"'")]
                                | map(.runs = [nap(10)])}'
    done
    assert_equal "$(folded -i idle.json -i UPDATE*.json --hide-idle --quiet)" \
        'db: UPDATE waiting;main;poll 100'
}

@test "a merge does not give the samples of a saved group to its first process" {
    service in.json
    wallprof -i in.json --group -o groups.data
    assert_equal "$(folded -i in.json -i groups.data -m cc --on-cpu)" \
        $'cc (2 processes);main;work 70\ncc (pid 3);main;work 60\ncc (pid 4);main;work 10'
    assert_equal "$(headings -i groups.data -i groups.data -m cc)" 'Process: cc (2 processes)'
}

@test "bare pids, as imports have them, make no level" {
    profile in.json '{processes: [(1, 2) | {pid: ., threads: [{name: "t", runs: [work(1)]}]}]}'
    assert_equal "$(folded -i in.json -i in.json)" 't;main;work 40'
}

@test "--diff pairs like processes, and then pools" {
    for side in 1 2; do
        profile "$side.json" '{processes: [
            {pid: 1, name: "v'$side'", runs: [nap(10)]},
            (titled('$side'0; "db: a b [local] \(["idle", "UPDATE waiting"]['$side' - 1])") | .runs = [nap(10)]),
            {pid: '$side'1, name: "a", threads: [{name: "io", runs: [work('$side' * 4), nap(10 - '$side' * 4)]}]},
            {pid: '$side'2, name: "b", threads: [{name: "io", runs: [work(1), nap(9)]}]}]}'
    done
    run -0 wallprof -i 2.json --diff 1.json
    assert_has "$output" $'Process: a\nThread: io - 100 samples before, 100 samples after'
    assert_has "$output" '+40.00 (40.00% -> 80.00%'
    assert_has "$output" 'Unchanged threads: v2, db: a b [local] *, b: io'
    assert_has "$(folded -i 2.json --diff 1.json)" 'a;io;main;work 40 80'
    assert_equal "$(wallprof -i 2.json --diff 1.json --format json | jq -c '.threads[3] | [.process, .name]')" \
        '["b","io"]'
    assert_has "$(wallprof -i 2.json --diff 1.json --diff-by time --on-cpu --format svg)" \
        '<title>a (80 samples, 8.000 s; was 4.000 s'
}

@test "--diff pairs the servers that were asked for, and keeps their workers apart from them" {
    server() {
        profile "$1" '{processes: [titled(1; "web: master '"$3"'") + {runs: [nap(10)]},
                                   titled(2; "web: worker") + {runs: [work(10)]}]
                       | map(.name = "'"$2"'")}'
    }
    server now.json web /etc/new
    server title.json web /etc/old
    server name.json oldweb /etc/old
    for base in title.json name.json; do
        assert_equal "$(folded -i now.json --diff "$base")" \
            $'web: master /etc/new;main;poll 100 100\nweb: worker;main;work 100 100'
    done
}

@test "a private lock belongs to its process, and a shared one to all" {
    profile private.json '{processes: [(1, 2) | {pid: ., name: "app", threads: [
        {name: "app", tid: ., runs: [wait_for(11)]}, {name: "boss", tid: (. + 10), runs: [work(10)]}]}]}'
    run -0 wallprof -i private.json --locks
    assert_equal "$(grep -c '^Lock .*gate - 10.00 s waited by 1 thread' <<<"$output")" 2
    assert_equal "$(grep -c 'boss (11) in app (pid 1)' <<<"$output")" 1

    jq '.activities[2:][].shared = true' private.json >shared.json
    run -0 wallprof -i shared.json --locks
    assert_has "$output" 'Lock 1: mutex gate - 20.00 s waited by 2 threads'
    assert_has "$output" '100.00%  boss (11) in app (pid 1)'
    assert_has "$output" '50.00%  app (pid 2)'
}

@test "a shared lock's holder is the thread that had its id then, in the same recording" {
    profile reused.json '{processes: [
        {pid: 1, name: "waiter", start: 5e6, runs: [wait_shared(2)]},
        {pid: 2, name: "dead", start: 1, end: 1e6, threads: [{name: "dead", tid: 2, runs: []}]},
        {pid: 2, name: "holder", start: 5e6, runs: [work(10)]}]}'
    assert_has "$(wallprof -i reused.json --locks)" '100.00%  holder (pid 2)'

    profile b.json '{processes: [{pid: 3, name: "lone", runs: [wait_shared(2)]}]}'
    wallprof -i reused.json -i b.json -o both.data
    run -0 wallprof -i both.data --locks -m lone
    assert_has "$output" '100.00%  thread 2, which was not recorded'
    assert_equal "$(wallprof -i both.data --locks | grep -c '^Lock')" 2
}

@test "a deadlock across processes needs shared locks" {
    profile in.json '{processes: [{pid: 1, name: "a", runs: [wait_shared(2)]},
                                  {pid: 2, name: "b", runs: [wait_shared(1)]}]}'
    assert_has "$(wallprof -i in.json --locks)" \
        'DEADLOCK: a (pid 1) waits for gate, held by b (pid 2), which waits for gate, held by a (pid 1)'
    jq 'del(.activities[].shared)' in.json >private.json
    assert_lacks "$(wallprof -i private.json --locks)" DEADLOCK
}
