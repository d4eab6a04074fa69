#!/usr/bin/env bats
# --gcore through a gdbserver, which listens on every address and so gets a network of its own.

load far

@test "memory that is only reserved takes no room in a remote core" {
    need_command gdbserver
    [ "$(getconf LONG_BIT)" = 64 ] || skip "needs 64 bits"
    own_network
    ulimit -s 256
    program=$(build_target crowd.c)
    RESERVE=1 start_target "$program" 2
    background "${NET[@]}" gdbserver --multi :2345 >server.log 2>&1
    eventually grep -q Listening server.log
    # A core that is not trimmed would never be done.
    run -0 timeout 30 "${NET[@]}" "$WALLPROF" --remote 127.0.0.1:2345 -p "$TARGET" -n 1 \
        -o out.data --gcore=dump
    is_free "$TARGET"
    assert_between "$(stat -c %s dump)" 100000 100000000
    run -0 gdb -nx -batch -ex 'thread apply all bt' -ex 'print turns > 0' "$program" dump
    assert_equal "$(grep -c ' doze (' <<<"$output")" 2
    assert_has "$output" "= 1"
    assert_lacks "$output" truncated
}
