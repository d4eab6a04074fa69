#!/usr/bin/env bats
# --keep and --every: when files are written, and how a flight recorder ends.

load stacks

setup() {
    common_setup
    need_native
    start_target "$(build_target names.c)"
}

# start_flight OPTION...: records $TARGET into files/, and sets $PROFILER.
start_flight() {
    mkdir -p files
    background "$WALLPROF" -p "$TARGET" -o 'files/%F-%T.json' "$@" 2>messages
    PROFILER=$PID
    eventually grep -q 'kill -USR1' messages
}

count_files() { find files -name '*.json' | wc -l; }
has_files() { (($(count_files) >= $1)); }
files_are_told() { (($(grep -c ' wrote ' messages) >= $1)); }
file_told() { sed -n 's/.* wrote //p' messages | sed -n "$1p"; }
# after_rounds COUNT: it sleeps once or twice for each.
after_rounds() { eventually has_switched "$PROFILER" $(($(switches_of "$PROFILER") + $1)); }
writer_of() { pgrep -P "$1" -x file-writer; }

# info FILE... KEY: the first figure of that line, in seconds if it is a time.
info() {
    wallprof "${@:1:$#-1}" --info |
        awk -v key="${*: -1}:" '$1 == key { print $3 == "ms" ? $2 / 1000 : $2 + 0 }'
}

@test "SIGUSR1 writes what is kept, and the recording goes on to a last file" {
    start_flight --keep 1m
    after_rounds 10
    assert_equal "$(count_files)" 0
    kill -USR1 "$PROFILER"
    eventually files_are_told 1
    after_rounds 10
    kill -TERM "$PROFILER"
    finish_recording 0
    assert_equal "$(count_files)" 2
    assert_has "$(wallprof -i "$(file_told 1)" --format folded)" 'main;outer;folded;inner'
    (($(info "$(file_told 2)" Rounds) > $(info "$(file_told 1)" Rounds)))
    is_free "$TARGET"
}

@test "--keep holds only the last stretch, at 20 samples a second and without gdb" {
    mkdir files
    wallprof -p "$TARGET" --keep 1s --duration 3 -o 'files/%F-%T.json'
    assert_equal "$(count_files)" 1
    assert_between "$(info files/* Duration)" 0.9 2.2
    assert_between "$(info files/* Rounds)" 5 46
    assert_has "$(wallprof files/* --info)" 'Engine:   native'
}

@test "the target's death writes what is kept, with its names" {
    start_flight --keep 1m --exec 'printenv WALLPROF_REASON >reason'
    after_rounds 10
    kill -KILL "$TARGET"
    finish_recording 0
    assert_equal "$(count_files)" 1
    assert_equal "$(<reason)" death
    assert_has "$(wallprof files/* --format folded)" 'main;outer;folded;inner'
}

@test "--every leaves no sliver at the end, and its files have every round" {
    mkdir files
    wallprof -p "$TARGET" --every 1s --duration 2 -o 'files/%F-%T.json' 2>messages
    assert_equal "$(count_files)" 2
    assert_has "$(<messages)" " $(info files/* Rounds) rounds in "
}

@test "with --every alone, SIGUSR1 closes the open window" {
    start_flight --every 1h
    assert_has "$(<messages)" 'a file every 1h;'
    after_rounds 10
    kill -USR1 "$PROFILER"
    eventually files_are_told 1
    after_rounds 10
    kill -INT "$PROFILER"
    finish_recording 0
    assert_equal "$(count_files)" 2
    assert_has "$(<messages)" \
        " $(($(info "$(file_told 1)" Rounds) + $(info "$(file_told 2)" Rounds))) rounds in "
}

@test "after SIGKILL the writer saves what it holds, and ends" {
    start_flight --every 1h
    local writer
    writer=$(writer_of "$PROFILER")
    eventually has_switched "$writer" 5
    kill -KILL "$PROFILER"
    finish_recording 137
    eventually has_ended "$writer"
    assert_equal "$(count_files)" 1
    assert_has "$(wallprof files/* --format folded)" inner
    is_free "$TARGET"
}

@test "a writer that is held up costs no sample" {
    start_flight --every 0.2s
    local writer
    writer=$(writer_of "$PROFILER")
    end_later "$writer"
    kill -STOP "$writer"
    after_rounds 60
    kill -CONT "$writer"
    kill -TERM "$PROFILER"
    finish_recording 0
    has_files 4
    assert_has "$(<messages)" " $(info files/* Rounds) rounds in "
}

@test "the writer's death ends the recording as a failure" {
    start_flight --keep 1m
    kill -KILL "$(writer_of "$PROFILER")"
    finish_recording 1
    assert_has "$(<messages)" 'the process that writes the files was ended by a signal (Killed)'
    is_free "$TARGET"
}

@test "the end waits for a command, but not after another interruption" {
    mkfifo never
    start_flight --keep 1m --exec 'echo $$ >command.pid; exec cat never'
    after_rounds 5
    kill -INT "$PROFILER"
    eventually grep -q 'finishing the last files and their commands' messages
    eventually test -s command.pid
    end_later "$(<command.pid)"
    kill -INT "$PROFILER"
    finish_recording 0
    assert_equal "$(count_files)" 1
}

@test "a command is recorded to its end, and gives its status" {
    run -7 wallprof --keep 1m -- sh -c 'sleep 0.5; exit 7'
    assert_has "$(wallprof wallprof-????-??-??-??:??:??.data --format folded)" nanosleep
}

@test "with ptrace rights alone, it says early and once that it stops threads" {
    start_target "$(build_target names.c)" clock
    with_ptrace_alone
    start_flight --every 0.2s
    eventually files_are_told 3
    assert_equal "$(grep -c 'running threads are stopped' messages)" 1
    kill -TERM "$PROFILER"
    finish_recording 0
}

@test "views apply to each file" {
    wallprof -p "$TARGET" --every 1m -n 3 --waits --lines -o out.folded
    assert_has "$(<out.folded)" 'names.c:'
}

@test "a view that a file cannot have is told once, and costs no file" {
    strip -o stripped "$(build_target names.c -static)"
    start_target ./stripped
    start_flight --every 0.2s --lines
    eventually files_are_told 3
    kill -TERM "$PROFILER"
    finish_recording 0
    assert_equal "$(grep -c -e '--lines needs source lines' messages)" 1
}

@test "filters that leave no thread are an error, and leave no file" {
    mkdir files
    run -1 wallprof -p "$TARGET" --keep 1m -n 3 -m nothing -o files/out.json
    assert_has "$output" '-m and -x left no thread'
    assert_equal "$(count_files)" 0
}

@test "what does not go with a flight recorder is refused before it starts" {
    local words message
    while IFS='|' read -r words message; do
        read -ra words <<<"$words"
        run -2 wallprof -p "$TARGET" -n 1 "${words[@]}"
        assert_has "${output//$'\n'/ }" "$message"
    done <<'END'
--keep 1m --engine gdb|--keep does not go with --engine gdb
--every 1m -d|--every does not go with -d
--on-stall 1s --live|--on-stall does not go with --live
--keep 1m --gcore|--keep does not go with --gcore
--keep 1m --bundle b.tar.gz|--keep does not go with --bundle
--keep 1m --via env|run wallprof on that machine
--keep 1m --why|not with --why: give that with -i FILE
--keep 1m --from 3|not with --from
--every 1m -o -|-o takes a name
--every 1s -s 2|--every is shorter than the time between two samples
--keep 0|--keep takes a number of seconds from 0.1
--max-files 3|--max-files is for the files of
--exec true|--exec is for the files of
--keep 1m --max-files 0|--max-files takes a whole number from 1
END
    run -2 wallprof -i any.data --keep 1m
    assert_has "$output" '--keep is for recording'
    run -1 wallprof -p "$TARGET" --keep 1m -o 'missing/%T.data'
    assert_has "$output" missing
}

@test "without these options, -o takes no fields" {
    wallprof -p "$TARGET" --engine native -n 2 -o '%F.json'
    [ -s %F.json ]
}

@test "SIGUSR1 before the recording has begun does not end wallprof" {
    need_command strace
    # The check of -o makes the folder. LeakSanitizer does not work under a tracer.
    ASAN_OPTIONS=detect_leaks=0 strace -o calls -e trace=/^mkdir -e inject=/^mkdir:signal=USR1:when=1 \
        "$WALLPROF" -p "$TARGET" --keep 1m -n 3 -o '%Y/x.json'
    grep -q SIGUSR1 calls
    [ -n "$(find . -name x.json)" ]
}

@test "SIGUSR1 is heard though the parent had blocked it" {
    background env --block-signal=USR1 "$WALLPROF" -p "$TARGET" --keep 1m 2>messages
    PROFILER=$PID
    eventually grep -q 'kill -USR1' messages
    after_rounds 10
    kill -USR1 "$PROFILER"
    eventually files_are_told 1
    kill -TERM "$PROFILER"
    finish_recording 0
}

@test "a command inherits SIGUSR1 as wallprof did" {
    run -138 wallprof --keep 1m -- sh -c 'kill -USR1 $$'
    run -0 env --ignore-signal=USR1 "$WALLPROF" --keep 1m -- sh -c 'kill -USR1 $$'
}

@test "the last files do not wait for a command that outlasts the recording" {
    mkdir files
    background "$WALLPROF" --every 0.1s -o files/x.json -- \
        "$(build_target many_threads.c)" 500 2>messages >target.out
    PROFILER=$PID
    eventually grep -q 'kill -USR1' messages
    end_later "$(sed -n 's/.*recording process \([0-9]*\).*/\1/p' messages)"
    # So that more is left to send than the socket holds.
    local writer rounds
    writer=$(writer_of "$PROFILER")
    end_later "$writer"
    kill -STOP "$writer"
    after_rounds 40
    kill -USR2 "$PROFILER" # which is not passed on
    eventually grep -q ' rounds in ' messages
    kill -CONT "$writer"
    eventually grep -q 'waiting for' messages
    rounds=$(info files/* Rounds)
    assert_has "$(<messages)" " $rounds rounds in "
}

# Makes the pipe `errors`, holds it open and fills it.
make_full_pipe() {
    mkfifo errors
    exec 7<>errors
    yes | dd of=errors bs=4096 iflag=fullblock oflag=nonblock 2>/dev/null || :
}

@test "a standard error that nobody reads holds up neither the files nor the end" {
    mkdir files
    make_full_pipe
    background "$WALLPROF" -p "$TARGET" --every 0.2s -o files/x.json 2>errors
    PROFILER=$PID
    eventually has_files 3
    kill -TERM "$PROFILER"
    eventually has_ended "$PROFILER"
    assert_exit "$PROFILER" 0
}

@test "messages that had to wait come once standard error is read" {
    mkdir files
    make_full_pipe
    background "$WALLPROF" -p "$TARGET" --keep 1m -o files/x.json 2>errors
    PROFILER=$PID
    eventually writer_of "$PROFILER"
    after_rounds 30
    kill -USR1 "$PROFILER"
    eventually has_files 1
    background sh -c 'exec grep --line-buffered wallprof errors' >messages
    eventually grep -q 'kill -USR1' messages
    eventually grep -q 'wrote files/x.json' messages
    kill -TERM "$PROFILER"
    finish_recording 0
}

@test "--on-stall says if the samples are too far apart for it" {
    run -0 wallprof -p "$TARGET" --on-stall 50ms -n 2 --quiet
    assert_has "$output" 'can be missed: lower -s'
    run -0 wallprof -p "$TARGET" --on-stall 200ms -n 2
    assert_lacks "$output" 'lower -s'
}

@test "an abbreviation keeps its meaning when a newer option begins alike" {
    wallprof -p "$TARGET" --engine native -n 2 -o x.json
    local short full
    while read -r short full; do
        run wallprof -i x.json "$full"
        local expected="$status $output"
        run wallprof -i x.json "$short"
        assert_equal "$status $output" "$expected"
    done <<'END'
--ex=nothing --exclude=nothing
--k --kernel
--on --on-cpu
--wa --wakers
--dif=x.json --diff=x.json
--bund=b.tar --bundle=b.tar
END
}
