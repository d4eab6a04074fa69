#!/usr/bin/env bats
# Loading the target's modules into gdb.

load recording

setup() {
    common_setup
    need_command gdb
}

@test "if gdb refuses every module, the message names the first" {
    printf '#!/bin/sh\nsed -u s/add-symbol-file/no-such-command/ | gdb "$@"\n' >refusing-gdb
    chmod +x refusing-gdb
    cp "$(build_target periodic.c)" program
    start_target ./program
    run -1 wallprof -p "$TARGET" -g ./refusing-gdb -n 1 -o out.data
    assert_has "$output" "gdb cannot load $PWD/program: "
    is_free "$TARGET"
}
