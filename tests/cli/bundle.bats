#!/usr/bin/env bats
# --bundle, and -i of one

load recording

member() { tar -xOf "$1" "$2"; }
members() { tar -tf "$1" | sort | xargs; }
# step_of BUNDLE STEP KEY
step_of() { member "$1" manifest.json | jq -r ".steps[] | select(.name == \"$2\").$3"; }

# tools COMMAND...: prints a PATH that has only these.
tools() {
    mkdir -p tools
    for name; do ln -sf "$(command -v "$name")" tools/; done
    echo "$PWD/tools"
}

need_perf() {
    need_command perf
    perf record -o probe.data -- true || skip "perf is not allowed here"
}
need_native() { [[ $ENGINES == *native* ]] || skip "needs the native engine"; }

# assert_in_order STEP.KEY...: these times of case.tar's steps do not fall.
assert_in_order() {
    local name times=()
    for name; do times+=("$(step_of case.tar "${name%.*}" "${name#*.}")"); done
    assert_lacks "${times[*]}" null
    assert_equal "$(printf '%s\n' "${times[@]}" | LC_ALL=C sort | xargs)" "${times[*]}"
}

# Puts a perf in ./tools that records until it is ended, and writes its pid to the file "began".
endless_perf() {
    mkdir -p tools
    # shellcheck disable=SC2016 # for the script
    printf '#!/bin/sh\n[ "$1" = record ] || exit 0\necho $$ >began; exec sleep 60\n' >tools/perf
    chmod +x tools/perf
}

# bats test_tags=gdb
@test "one command makes a private archive of all that a case needs" {
    SECRET=hunter2 start periodic.c
    umask 0
    SECRET=hunter2 run -0 --separate-stderr wallprof -p "$TARGET" -n 5 --bundle case.tar.gz
    assert_empty "$output"
    # shellcheck disable=SC2154 # set by run
    assert_has "$stderr" secrets
    is_free "$TARGET"
    assert_equal "$(stat -c %a case.tar.gz)" 600
    assert_empty "$(find . -name '.wallprof*')"

    assert_equal "$(samples_in case.tar.gz left lock_both)" 5
    assert_equal "$(samples_in - left <case.tar.gz)" 5
    assert_has "$(member case.tar.gz flamegraph.svg)" lock_both
    assert_has "$(member case.tar.gz summary.txt)" DEADLOCK
    tar -xf case.tar.gz report.html
    grep -q 'class="finding".*DEADLOCK' report.html
    assert_equal "$(samples_in report.html left lock_both)" 5

    tar -xf case.tar.gz gdb.txt
    assert_equal "$(samples_in gdb.txt left lock_both)" 4
    grep -q '^ *tick = ' gdb.txt

    tar -xf case.tar.gz manifest.json
    assert_equal "$(jq -r .kernel manifest.json)" "$(uname -r)"
    assert_has "$(readelf -n "/proc/$TARGET/exe")" \
        "Build ID: $(jq -er '.modules[] | select(.path | endswith("periodic")).build_id' manifest.json)"
    assert_between "$(step_of case.tar.gz backtraces pause_seconds)" 0.0001 9
    run -1 grep -q hunter2 manifest.json

    # gdb's stops for the samples stay out of perf's recording.
    mv case.tar.gz case.tar
    [ "$(step_of case.tar perf result)" = skipped ] || assert_in_order profile.ended perf.started
}

@test "perf's profile has DWARF call graphs" {
    need_perf
    start many_threads.c
    PATH=$(tools perf sleep) run -0 wallprof -p "$TARGET" -n 2 --bundle case.tar.gz
    assert_has "$(member case.tar.gz perf_report)" spin
    tar -xf case.tar.gz perf.data
    assert_has "$(perf evlist -v -i perf.data)" STACK_USER
}

@test "perf records during the sampling, and pauses come after both" {
    need_perf
    need_native
    start many_threads.c
    before=$(date -u +%FT%T.%3NZ)
    TZ=EST5 run -0 wallprof -p "$TARGET" --engine native --duration 1.5 --gcore --bundle case.tar
    assert_in_order perf.started profile.ended core.started core.ended backtraces.started
    assert_in_order perf.ended core.started core.ended perf_report.started backtraces.ended
    started=$(step_of case.tar profile started)
    [[ $before < $started && $(step_of case.tar backtraces ended) < $(date -u +%FT%T.%3NZ) ]]
    assert_has "$(member case.tar summary.txt)" "Steps, with times in EST:
  $(TZ=EST5 date -d "$started" +%T.%1N) to "
    assert_equal "$(member case.tar manifest.json | jq -r '.steps[].name' | xargs)" \
        "profile flamegraph report perf perf_report core backtraces"
}

@test "a command that ends keeps what perf has recorded of it" {
    need_perf
    need_native
    # It ends once perf has written some of its samples.
    # shellcheck disable=SC2016 # for the inner shell
    run -0 wallprof --bundle case.tar -- sh -c \
        'until [ -n "$(find . -name perf.data -size +100k)" ]; do
            i=0; while [ $((i += 1)) -lt 50000 ]; do :; done
        done'
    assert_equal "$(step_of case.tar perf result) $(step_of case.tar perf_report result)" "done done"
    assert_has "$(member case.tar perf_report)" "Samples: "
    assert_empty "$(find . -name '.wallprof*')"
}

@test "the summary ends in the report of --why, and the flame graph has no idle thread" {
    start many_threads.c
    PATH=$(tools gdb) run -0 wallprof -p "$TARGET" -n 30 --bundle case.tar --bundle-skip gdb
    why=$(wallprof -i case.tar --why)
    assert_has "$why" spin
    assert_equal "$(member case.tar summary.txt | tail -n "$(wc -l <<<"$why")")" "$why"
    idle=$(sed -n 's/ threads were idle.*//p' <<<"$why")
    assert_equal "$(step_of case.tar flamegraph detail)" "it leaves out $idle idle threads"
    assert_has "$(member case.tar flamegraph.svg)" "$idle idle threads hidden"
    assert_has "$(member case.tar flamegraph.svg)" spin
}

@test "of an idle process, nothing stands out, and the flame graph shows it all" {
    mkfifo input
    start_target sh -c 'echo ready; read -r line <>input'
    PATH=$(tools gdb) run -0 wallprof -p "$TARGET" -n 5 --bundle case.tar --bundle-skip gdb
    assert_has "$(member case.tar summary.txt)" "Nothing stands out"
    assert_has "$(step_of case.tar flamegraph detail)" "all were idle"
    assert_has "$(member case.tar flamegraph.svg)" read
}

@test "--bundle-skip leaves steps out; without gdb's, native needs no gdb and pauses nothing" {
    need_native
    need_perf_events
    start periodic.c
    endless_perf
    PATH=$PWD/tools run -0 wallprof -p "$TARGET" --engine native -n 3 --bundle case.tar \
        --bundle-skip 'gdb.txt,flame graph, perf,report'
    assert_lacks "$output" skipped
    assert_lacks "$output" secrets
    [ ! -e began ]
    assert_equal "$(members case.tar)" "gdbpmp.data manifest.json summary.txt"
    for step in flamegraph report perf perf_report backtraces; do
        assert_equal "$(step_of case.tar "$step" result): $(step_of case.tar "$step" detail)" \
            "skipped: --bundle-skip leaves it out"
        assert_equal "$(step_of case.tar "$step" started)" null
    done
    assert_between "$(member case.tar manifest.json | jq '[.steps[].pause_seconds] | add')" 0 0

    run -2 wallprof -p "$TARGET" --bundle other.tar --bundle-skip gdb,pref
    assert_has "$output" "'pref' is not a step that can be left out; those are gdb, perf,"
}

@test "a core that is left out of the archive still goes to its own file" {
    start periodic.c
    PATH=$(tools gdb) run -0 wallprof -p "$TARGET" -n 0 --gcore=kept --bundle case.tar --bundle-skip core
    assert_equal "$(members case.tar)" "gdb.txt manifest.json summary.txt"
    assert_equal "$(samples_in kept periodic lock_both)" 2
}

@test "with -n 0 and the core left out, it holds the backtraces" {
    start periodic.c
    PATH=$(tools gdb) run -0 wallprof -p "$TARGET" -n 0 --gcore --bundle case.tar --bundle-skip core
    assert_equal "$(members case.tar)" "gdb.txt manifest.json summary.txt"
    assert_has "$(member case.tar gdb.txt)" lock_both

    run -2 wallprof -p "$TARGET" -n 0 --gcore --bundle empty.tar --bundle-skip core,gdb
    assert_has "$output" "leaves nothing for the bundle"
}

@test "with --gcore the core is sparse, and gdb.txt costs no further pause" {
    need_command zstd
    start periodic.c
    PATH=$(tools gdb) run -0 wallprof -p "$TARGET" -n 2 --gcore --bundle case.tar.zst
    assert_equal "$(members case.tar.zst)" \
        "core.$TARGET flamegraph.svg gdb.txt gdbpmp.data manifest.json report.html summary.txt"
    [ ! -e "core.$TARGET" ]
    assert_between "$(step_of case.tar.zst backtraces pause_seconds)" 0 0
    assert_has "$(member case.tar.zst gdb.txt)" "tick = "
    assert_equal "$(samples_in case.tar.zst left)" 2

    tar -xf case.tar.zst
    [ "$(zstd -dc case.tar.zst | wc -c)" -lt $(($(stat -c %s "core.$TARGET") / 4)) ]
    assert_equal "$(samples_in "core.$TARGET" periodic lock_both)" 2
}

@test "with -n 0 it holds just the core and its backtraces" {
    start periodic.c
    run -0 wallprof -p "$TARGET" -n 0 --gcore --bundle case.tar
    assert_equal "$(members case.tar)" "core.$TARGET gdb.txt manifest.json summary.txt"
    assert_equal "$(step_of case.tar perf result)" skipped
    assert_has "$(member case.tar gdb.txt)" lock_both
    assert_has "$(member case.tar summary.txt)" "Taken:    $(date -u +%Y-)"
    is_free "$TARGET"

    run -1 wallprof -p "$TARGET" -n 0 --gcore --bundle other.tar -g /nonexistent
    assert_has "$output" "--gcore needs gdb"
    [ ! -e other.tar ]
}

@test "a step that cannot run is reported, and the rest goes on" {
    need_native
    start periodic.c
    mkdir tools
    printf '#!/bin/sh\necho "see perf_event_paranoid" >&2; exit 255\n' >tools/perf
    chmod +x tools/perf
    with_ptrace_alone
    PATH=$PWD/tools run -0 wallprof -p "$TARGET" -n 2 --gcore --bundle case.tar.gz
    assert_has "$output" "a seccomp filter, as in a container, forbids perf_event_open"
    assert_equal "$(members case.tar.gz)" "flamegraph.svg gdbpmp.data manifest.json report.html summary.txt"
    assert_equal "$(step_of case.tar.gz perf result)" failed
    assert_has "$(step_of case.tar.gz core detail)" "no gdb"
    assert_lacks "$output" "will pause"
    assert_lacks "$output" "record with --engine native"
    assert_has "$(member case.tar.gz summary.txt)" "backtraces   skipped: no gdb"
}

@test "Ctrl-C leaves a valid archive of what is done" {
    start periodic.c
    endless_perf
    PATH=$PWD/tools:$PATH record_in_background -n 3 --gcore --bundle case.tar.gz
    eventually test -e began
    kill -INT "$PROFILER"
    finish_recording 0
    gzip -t case.tar.gz
    assert_equal "$(samples_in case.tar.gz left)" 3
    assert_equal "$(step_of case.tar.gz perf result)" interrupted
    assert_equal "$(step_of case.tar.gz core result)" skipped
    is_free "$TARGET"
}

@test "no perf is left after Ctrl-C or SIGKILL during the sampling" {
    need_native
    start periodic.c
    endless_perf
    PATH=$PWD/tools:$PATH record_in_background --engine native --duration 60 --bundle case.tar
    eventually test -s began
    await_samples
    kill -INT "$PROFILER"
    finish_recording 0
    has_ended "$(<began)"
    assert_equal "$(step_of case.tar profile result) $(step_of case.tar perf result)" "done interrupted"
    assert_empty "$(find . -name '.wallprof*')"

    rm began
    PATH=$PWD/tools:$PATH record_in_background --engine native --duration 60 --bundle case.tar
    eventually test -s began
    kill -KILL "$PROFILER"
    eventually has_ended "$(<began)"
}

@test "a gdb that hangs in a backtrace is ended within the budget" {
    need_native
    start periodic.c
    printf 'define hook-backtrace\nshell sleep 60\nend\n' >hang.gdb
    printf '#!/bin/sh\nexec gdb -x hang.gdb "$@"\n' >slow-gdb
    chmod +x slow-gdb
    PATH=$(tools gdb sleep) run -0 wallprof -p "$TARGET" -n 2 --engine native -g ./slow-gdb \
        --bundle case.tar.gz
    assert_has "$(step_of case.tar.gz backtraces detail)" "gdb was ended"
    assert_between "$(step_of case.tar.gz backtraces pause_seconds)" 1 20
    eventually is_free "$TARGET"
}

@test "gdb.txt has the names of the file that is mapped, not of ours at that path" {
    need_root
    cp "$(build_target many_threads.c)" program
    # shellcheck disable=SC2016 # for the inner shell
    start_target unshare -m sh -c 'mount --bind "$0" program && exec ./program' \
        "$(build_target periodic.c)"
    PATH=$(tools gdb) run -0 wallprof -p "$TARGET" -n 1 --gcore --bundle case.tar.gz
    assert_has "$(member case.tar.gz gdb.txt)" lock_both
}

@test "a bundle made without symbols gets its names later" {
    cp "$(build_target periodic.c)" periodic
    local id
    id=$(readelf -n periodic | awk '/Build ID/ { print $3 }')
    mkdir -p "debug/.build-id/${id:0:2}"
    objcopy --only-keep-debug periodic "debug/.build-id/${id:0:2}/${id:2}.debug"
    strip periodic
    start_target ./periodic
    PATH=$(tools gdb) run -0 wallprof -p "$TARGET" -n 2 --gcore --bundle case.tar.gz
    rm periodic
    assert_equal "$(samples_in case.tar.gz left lock_both)" 0
    assert_equal "$(samples_in case.tar.gz left lock_both --debug-dir debug)" 2
}

@test "other archives are refused, and nothing is unpacked" {
    mkdir inside
    seq 100000 >inside/other
    tar -czf other.tar.gz inside
    rm -r inside
    run -1 wallprof -i other.tar.gz
    assert_has "$output" "other.tar.gz: it is an archive without a gdbpmp.data"
    [ ! -e inside ]

    cp "$DATA/gdbpmp/ceph-osd.data" gdbpmp.data
    tar -cf - gdbpmp.data | head -c 3000 >cut.tar
    run -1 wallprof -i cut.tar
    assert_has "$output" "damaged or cut short"
}

@test "a bad name is found before the target is touched" {
    start periodic.c
    run -1 wallprof -p "$TARGET" --bundle no/such/case.tar.gz
    assert_lacks "$output" samples
    run -2 wallprof -p "$TARGET" --bundle same -o same
    run -2 wallprof -i x --bundle case.tar.gz
}

@test "no text in a bundle holds the target's control bytes" {
    local odd=$'\e[2J\r\a\177\302\233\377' name
    cp "$(build_target many_threads.c -g0)" app
    objcopy --redefine-sym "spin=spin$odd" app
    start_target ./app 2 "$odd"
    run -0 wallprof -p "$TARGET" -n 3 --bundle case.tar.gz
    mkdir case
    tar -C case -xf case.tar.gz --exclude '*.data'
    for name in case/*; do
        echo "member: $name"
        assert_equal "$(LC_ALL=C tr -cd '\033\r\a\177\233\377' <"$name" | wc -c)" 0
        assert_has "$(<"$name")" 'x1b[2J'
    done
    assert_equal "$(samples_in case/gdb.txt spinner)" 4
}
