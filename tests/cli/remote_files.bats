#!/usr/bin/env bats
# The files of a remote target. gdbserver listens on every address, so each test has a network of
# its own.

load remote_host

setup() {
    common_setup
    need_command gdbserver
    own_network
}

@test "a wrong file in --sysroot with no build id leaves the right one its name" {
    mkdir -p "root/$PWD"
    cp "$(build_target periodic.c -Wl,--build-id=none)" program
    cp "$(build_target periodic.c -O1 -Wl,--build-id=none)" "root/$PWD/program"
    start_target ./program
    background "${NET[@]}" gdbserver --multi :2345 >server.log 2>&1
    eventually grep -q Listening server.log

    run -0 checked "${NET[@]}" "$WALLPROF" --remote 127.0.0.1:2345 -p "$TARGET" -n 2 -s 0.01 \
        --sysroot root -o out.data
    assert_has "$output" "is another build"
    assert_equal "$(samples_in out.data left lock_both)" 2
    profile=$(wallprof -i out.data --format json)
    assert_has "$profile" "\"$PWD/program\""
    assert_lacks "$profile" "program (2)"
}
