#!/usr/bin/env bats
# Frames get the right names, however the program was compiled, linked and loaded.
# shellcheck disable=SC2030,SC2031,SC2153 # names.bash sets these for each test

load helpers
load names

# at FUNCTION: its frame as --lines shows it, from the comment in the source.
at() {
    echo "$1 (names.c:$(grep -n "in $1 \*/" "$TESTS/targets/names.c" | cut -d: -f1))"
}

expect_lines() {
    start_target "$(build_target names.c "$@")"
    expect ";$(at outer);$(at folded);$(at inner);" --lines
}

expect_chain() {
    start_target "$(build_target names.c "$@")"
    expect "$CHAIN"
}

@test "an inlined call is a frame, and each frame has its own line" {
    expect_lines
}

@test "DWARF 4, compressed DWARF and link-time optimisation give the same lines" {
    expect_lines -gdwarf-4
    expect_lines -gz
    expect_lines -gz -flto
}

@test "clang's DWARF, which has no table of addresses, gives the same lines" {
    need_command clang
    CC=clang expect_lines
}

@test "split DWARF gives the same lines" {
    expect_lines -gsplit-dwarf
}

@test "linked by lld" {
    need_command ld.lld
    expect_chain -fuse-ld=lld
    expect_chain -fuse-ld=lld -no-pie
}

@test "not PIE, static, and static PIE" {
    expect_chain -no-pie
    expect_chain -static -DWITHOUT_PLUGINS
    expect_chain -static-pie -DWITHOUT_PLUGINS
}

@test "on musl" {
    need_command musl-gcc
    # musl has no unwind tables, so the program must wait in its own code.
    CC=musl-gcc expect_chain '-DREST()=steps=1'
    kill -KILL "$TARGET"
    CC=musl-gcc expect_chain '-DREST()=steps=1' -static -DWITHOUT_PLUGINS
}

@test "a 32-bit program" {
    local flags=(-m32 -idirafter /usr/include/x86_64-linux-gnu)
    build_target names.c "${flags[@]}" 2>/dev/null || skip "cannot build 32-bit programs"
    ENGINES=(gdb)
    expect_chain "${flags[@]}"
}

@test "the executable mapped a second time" {
    start_target "$(build_target names.c)" remap
    expect "$CHAIN"
}

@test "the main thread gone" {
    ENGINES=(native)
    start_target "$(build_target names.c)" orphan
    expect ';orphan;outer;folded;inner;'
}

@test "a signal's frame" {
    start_target "$(build_target names.c)" signal
    expect ';<signal handler called>;handler;outer;folded;inner;'
}

@test "the vDSO" {
    need_x86_64
    start_target "$(build_target names.c)" clock
    expect ';main;watch_clock;time;' -n 100
}

@test "a function without a symbol is named by its start, not after its neighbour" {
    copy_target app names.c
    local outer
    outer=$(unnamed app outer)
    strip --strip-debug --strip-symbol=outer app
    start_target ./app
    expect ";main;$outer;inner;"
}

@test "gcc's clones are their function" {
    local program
    program=$(build_target names_split.c)
    nm "$program" | grep -q 'guarded\.part' || skip "this compiler does not split functions"
    start_target "$program"
    expect ';main;first;guarded;rest;'
    start_target "$program" cold
    expect ';main;unlikely;complain;rest;'
}

@test "C++ functions have the same names, inlined or not" {
    local chain=';main::{lambda(int)#1}::operator()(int) const;plain_c'
    chain+=';local(unsigned short, int (*)(char const*))'
    chain+=';shop::(anonymous namespace)::Clerk::serve(char const*, unsigned long, shop::Order*) const'
    chain+=';shop::Sorter<shop::Order>::operator()(shop::Order&, unsigned long)'
    chain+=';shop::Order::operator<(shop::Order const&) const'
    chain+=";long_name<$(seq -s ', ' 0 499)>(std::integer_sequence<int, $(seq -s ', ' 0 499)>)"
    start_target "$(build_target names_cxx.cc -DAPART)"
    expect "$chain;rest();"
    start_target "$(build_target names_cxx.cc)"
    expect "$chain;rest();"
}

@test "odd bytes in a name stay one frame, and stay text" {
    copy_target app names.c -g0
    objcopy --redefine-sym "inner=$(printf 'a "b";\033[1m\377')" app
    start_target ./app
    expect ';main;outer;a "b"'
    assert_has "$STACKS" '\x1b[1m\xff;'
    assert_lacks "$STACKS" '"b";'
}

@test "Rust's names lose their hashes" {
    need_command rustc
    rustc -g -O -o app "$TESTS/targets/names_rust.rs"
    start_target ./app
    expect '::wait;names_rust::shop::count;'
    assert_has "$STACKS" ';names_rust::main;'
    assert_no_line '::h[0-9a-f]{16}|;_R|;_ZN' <(echo "$STACKS")
}

@test "Go's names, also when stripped" {
    need_command go
    local flags
    for flags in '' '-s -w'; do
        GOTOOLCHAIN=local go build -ldflags "$flags" -o app "$TESTS/targets/names_go.go"
        start_target sh -c 'exec ./app 2>&1'
        expect ';main.(*till).part;' -n 10
        kill -KILL "$TARGET"
        rm app
    done
}

@test "generated code is named from the map in the target's own /tmp" {
    need_x86_64
    need_namespaces
    copy_target app names.c
    start_contained 'exec 9<app; mount -t tmpfs none /tmp; exec /proc/self/fd/9 jit'
    expect ';JS:*hot loop.js:1;outer;folded;inner;'
}

@test "generated code is named though its process and namespaces have ended" {
    need_x86_64
    need_namespaces
    copy_target app names.c
    local engine
    for engine in "${ENGINES[@]}"; do
        start_contained 'exec 9<app; mount -t tmpfs none /tmp; exec /proc/self/fd/9 jit'
        record_until_end "$engine"
        await_samples
        kill -KILL "$TARGET"
        finish_recording 0
        assert_has "$(<stacks.folded)" ';JS:*hot loop.js:1;outer;folded;inner;'
    done
}

@test "generated code without a map says what it is" {
    need_x86_64
    start_target "$(build_target names.c)" unlisted
    expect ';[jit]+0x'
}
