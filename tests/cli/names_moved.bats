#!/usr/bin/env bats
# Code keeps its names when it is moved to other memory, or mapped from inside an archive.
# shellcheck disable=SC2030,SC2031,SC2153 # names.bash sets these for each test

load recording
load names

# expect_whole PART: in each engine, the one stack is whole and has this part.
expect_whole() {
    local engine
    for engine in "${ENGINES[@]}"; do
        STACKS=$(stacks "$engine")
        assert_has "$STACKS" "$1"
        assert_lacks "$STACKS" '[stack cut]'
    done
}

@test "code that was moved, as onto huge pages" {
    local flags how
    for flags in -pie -no-pie -static -Wl,-z,noseparate-code -Wl,--build-id=none; do
        copy_target app loader.c "$flags"
        for how in anonymous memfd page; do
            echo "$flags $how"
            start_target ./app "$how"
            expect_whole ';main;wait_for_job;'
            kill "$TARGET"
        done
        rm app
    done
}

@test "moved code that lld has linked, as an ordinary user" {
    need_command ld.lld
    become_ordinary
    copy_target app loader.c -fuse-ld=lld
    start_target "${AS[@]}" ./app anonymous
    expect_whole ';main;wait_for_job;'
}

@test "other code in a file's place does not get its names" {
    need_x86_64
    start loader.c foreign
    expect ';wait_for_job;[jit]+0x'
}

# start_archive [FLAG...]: packs two libraries at 64 KiB boundaries in app.zip, and runs below both.
start_archive() {
    need_command python3
    local name offsets
    for name in one two; do
        copy_plugin "$name.so" -DHIDDEN="hidden_$name" -nostdlib -Wl,-e,plugin_enter "$@"
    done
    read -ra offsets < <(python3 - <<'PYTHON'
import struct, zipfile
with zipfile.ZipFile("app.zip", "w") as archive:
    for name in "one.so", "two.so":
        member = zipfile.ZipInfo(name)
        start = archive.fp.tell() + 30 + len(name) + 4
        padding = -start % 65536
        member.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
        archive.writestr(member, open(name, "rb").read())
        print(start + padding, end=" ")
print()
PYTHON
    )
    rm one.so two.so
    copy_target app loader.c
    start_target "${AS[@]}" ./app archive app.zip "${offsets[@]}"
}

MEMBERS=';main;wait_for_job;plugin_enter;hidden_one;wait_for_job;plugin_enter;hidden_two;wait_for_job;'

@test "libraries in a zip file" {
    start_archive
    expect_whole "$MEMBERS"
    wallprof -p "$TARGET" -n 1 --quiet -o out.data
    assert_has "$(wallprof -i out.data --info)" "app.zip@0x10000"
}

@test "the same without build ids, as an ordinary user" {
    become_ordinary
    start_archive -Wl,--build-id=none
    expect_whole "$MEMBERS"
}

@test "a deleted zip file leaves an ordinary user the exported names" {
    become_ordinary
    start_archive
    rm app.zip
    expect_whole ';main;wait_for_job;plugin_enter;app.zip@0x10000+0x'
}

has_perf_events() { [ -n "$(find "/proc/$PROFILER/fd" -lname '*perf_event*')" ]; }

# expect_in_trace PART ARG...: ./app gets these arguments only once the trace has begun.
expect_in_trace() {
    mkfifo go
    # shellcheck disable=SC2016 # the inner shell expands it
    start_target sh -c 'echo ready; read -r _ <go; exec ./app "$@"' - "${@:2}"
    record_in_background --engine trace --duration 2 -o stacks.folded
    eventually has_perf_events
    echo >go
    finish_recording 0
    assert_has "$(<stacks.folded)" "$1"
    rm go
}

@test "a trace names both kinds, though they are mapped while it runs" {
    need_perf_events
    start_archive
    expect_in_trace "$MEMBERS" archive app.zip 65536 131072
    expect_in_trace ';main;wait_for_job;' memfd
}
