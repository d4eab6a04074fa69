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
    kill -STOP "$writer"
    sleep 1.5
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
    start_flight --keep 1m --exec 'echo $$ >command; exec cat never'
    after_rounds 5
    kill -INT "$PROFILER"
    eventually grep -q 'finishing the last files and their commands' messages
    eventually test -s command
    end_later "$(<command)"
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
