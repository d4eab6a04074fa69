#!/usr/bin/env bats
# What holds for a local gdb also holds through a gdbserver.

load remote_host
load stacks

# gdbserver listens on every address, so each test has a network of its own.
setup() {
    common_setup
    need_command gdbserver
    own_network
    background "${NET[@]}" gdbserver --multi :2345 >server.log 2>&1
    eventually grep -q Listening server.log
}

remote() { timeout 60 "${NET[@]}" "$WALLPROF" --remote 127.0.0.1:2345 -p "$TARGET" "$@"; }

@test "memory that is only reserved takes no room in a remote core" {
    [ "$(getconf LONG_BIT)" = 64 ] || skip "needs 64 bits"
    ulimit -s 256
    program=$(build_target many_threads.c)
    RESERVE=1 start_target "$program" 2
    run -0 remote -n 1 -o out.data --gcore=dump
    is_free "$TARGET"
    assert_between "$(stat -c %s dump)" 100000 100000000
    run -0 gdb -nx -batch -ex 'thread apply all bt' -ex 'print turns > 0' "$program" dump
    assert_equal "$(grep -c ' doze (' <<<"$output")" 2
    assert_has "$output" "= 1"
    assert_lacks "$output" truncated
}

@test "a remote stack leads out of the vDSO" {
    start_built stacks.c '' vdso
    run -0 remote -n 40 -s 0.002 -o out.data
    assert_whole vdso.run ';begin;vdso(;|$)'
    run -0 wallprof -i out.data --info
    assert_has "$output" '[vdso]'
}
