#!/usr/bin/env bats
# The native and trace engines unwind a sleeping thread alike.

load stacks

check_huge_frame() {
    need_native
    start_built huge_frame.c ''
    eventually threads_in S 2
    sample "$1" -n 20 -s 0.01
    assert_whole huge '.;huge;nap;.*pause'
}

@test "under native, a sleeper's frame of 48 MiB is crossed" {
    check_huge_frame native
}

@test "so it is under trace" {
    need_perf_events
    check_huge_frame trace
}
