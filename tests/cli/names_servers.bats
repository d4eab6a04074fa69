#!/usr/bin/env bats
# Debug files from debuginfod servers: by the library, and in a static wallprof by debuginfod-find.
# shellcheck disable=SC2030,SC2031,SC2153 # names.bash sets these for each test

load helpers
load names

use_library() {
    ldd "$WALLPROF" | grep -q libdw || skip "needs a dynamic wallprof"
    ldconfig -p | grep -q libdebuginfod.so.1 || skip "libdebuginfod is not installed"
}

use_static() {
    [ -n "${WALLPROF_STATIC-}" ] || skip "WALLPROF_STATIC is not set"
    need_command debuginfod-find
    WALLPROF=$WALLPROF_STATIC
}

# serve HOW: names a server of ours on loopback, which has app's debug file. HOW is quick, slow, or
# closed for a port that refuses.
serve() {
    need_command python3
    install -D debug/app.debug "server/buildid/$(build_id app)/debuginfo"
    rm -rf port cache
    background python3 "$TESTS/targets/debug_server.py" server "$1" >port 2>requests
    eventually test -s port
    DEBUGINFOD_URLS=http://127.0.0.1:$(<port)
    export DEBUGINFOD_URLS DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
}

check_fetches() {
    record_without_symbols
    serve quick
    run -0 wallprof -i bare.json --format folded
    assert_has "$output" "$CHAIN"
    assert_lacks "$output" cannot
    assert_has "$(<requests)" "GET /buildid/$(build_id app)/debuginfo"
    expect "$CHAIN"

    rm -r cache server/buildid
    run -0 wallprof -i bare.json --format folded
    assert_has "$output" ';app+0x'
    assert_lacks "$output" cannot

    serve slow
    run -0 wallprof -i bare.json --format folded
    assert_has "$output" 'fetching the debug info of app'
    assert_has "$output" "$CHAIN"

    unset DEBUGINFOD_URLS
    expect ';app+0x'
}

check_failures() {
    record_without_symbols
    serve closed
    run -0 wallprof -i bare.json --format folded
    assert_equal "$(grep -c 'cannot reach the servers.*refused' <<<"$output")" 1
    assert_has "$output" ';app+0x'

    serve quick
    touch cache
    run -0 wallprof -i bare.json --format folded
    assert_has "$output" 'cannot fetch the debug info of app: '
}

@test "a server is asked once the user names it" {
    use_library
    check_fetches
}

@test "a server is asked once the user names it: static" {
    use_static
    check_fetches
}

@test "a failed fetch is named" {
    use_library
    check_failures
}

@test "a failed fetch is named: static" {
    use_static
    check_failures
}

@test "a static wallprof says that debuginfod-find is missing or broken, and delivers" {
    use_static
    record_without_symbols
    serve quick
    mkdir bin
    run -0 env PATH="$PWD/bin" "$WALLPROF" -i bare.json --format folded
    assert_has "$output" 'needs debuginfod-find'
    assert_has "$output" ';app+0x'

    printf '#!/bin/sh\nexit 127\n' >bin/debuginfod-find
    chmod +x bin/debuginfod-find
    run -0 env PATH="$PWD/bin" "$WALLPROF" -i bare.json --format folded
    assert_has "$output" 'cannot run'
    assert_has "$output" ';app+0x'
}

@test "a static wallprof loads no library, for a server or for a character set" {
    use_static
    need_command strace
    mkdir locales
    localedef -i C -f ISO-8859-1 locales/latin || [ -d locales/latin ] || skip "cannot make a locale"
    record_without_symbols
    serve quick
    strace -o calls -e trace=mmap,openat -E LOCPATH="$PWD/locales" -E LC_ALL=latin \
        "$WALLPROF" -p "$TARGET" --engine "${ENGINES[-1]}" -n 2 --bundle case.tar.gz
    assert_has "$(<calls)" latin/LC_CTYPE
    assert_empty "$(grep PROT_EXEC calls)"
    assert_has "$(wallprof -i case.tar.gz --format folded)" "$CHAIN"
}
