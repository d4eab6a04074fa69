#!/usr/bin/env bats
# Names come from the file that was really mapped, and from debug files that really belong to it.
# shellcheck disable=SC2030,SC2031,SC2153 # names.bash sets these for each test

load helpers
load names

replace_running_program() {
    copy_target app names.c "$@"
    copy_target other names.c -DINNER=wrong "$@"
    start_target "${AS[@]}" ./app
    mv other app
    expect "$CHAIN"
}

@test "a deleted executable with an odd path" {
    local path=$'./a b (deleted)\nc'
    copy_target "$path" names.c
    start_target "$path"
    rm "$path"
    expect "$CHAIN"
}

@test "a replaced executable" {
    replace_running_program
}

@test "a replaced executable without a build id, as an ordinary user" {
    become_ordinary
    replace_running_program -Wl,--build-id=none
}

@test "a replaced library keeps all its names for root" {
    need_namespaces
    copy_plugin lib.so
    copy_plugin other.so -DHIDDEN=plugin_wrong_
    start_target "$(build_target names.c)" plugin ./lib.so
    mv other.so lib.so
    expect ';plugin_enter;plugin_hidden;outer;'
}

@test "a replaced library keeps its exported names for an ordinary user, and a note says so" {
    become_ordinary
    copy_target app names.c
    copy_plugin lib.so
    copy_plugin other.so -DHIDDEN=plugin_wrong_
    local hidden
    hidden=$(unnamed lib.so plugin_hidden)
    mkdir debug
    cp lib.so debug/kept
    start_target "${AS[@]}" ./app plugin ./lib.so
    mv other.so lib.so
    expect ";main;visit;plugin_enter;$hidden;outer;"
    expect ';plugin_enter;plugin_hidden;outer;' --debug-dir debug

    "${AS[@]}" "$WALLPROF" -p "$TARGET" -n 1 --format json >profile.json
    run -0 wallprof -i profile.json --info
    assert_has "$output" 'lib.so is deleted or unreadable'
}

@test "a FIFO in a deleted library's place is not opened" {
    become_ordinary
    copy_target app names.c
    copy_plugin lib.so
    start_target "${AS[@]}" ./app plugin ./lib.so
    rm lib.so
    mkfifo lib.so
    expect ';visit;plugin_enter;lib.so+0x'
}

@test "dlclose, then dlopen at the same address" {
    copy_plugin one.so -DHIDDEN=plugin_one
    copy_plugin two.so -DHIDDEN=plugin_two
    start_target "$(build_target names.c)" swap ./one.so ./two.so
    local engine
    for engine in "${ENGINES[@]}"; do
        STACKS=$(stacks "$engine" -n 80 -s 0.005)
        assert_has "$STACKS" ';plugin_one;nap_one;'
        assert_has "$STACKS" ';plugin_two;nap_two;'
        assert_lacks "$STACKS" ';plugin_one;nap_two;'
        assert_lacks "$STACKS" ';plugin_two;nap_one;'
    done
}

@test "two libraries without build ids that follow each other at one path" {
    copy_plugin one.so -DHIDDEN=plugin_one -Wl,--build-id=none
    copy_plugin two.so -DHIDDEN=plugin_second -Wl,--build-id=none
    local engine
    for engine in "${ENGINES[@]}"; do
        cp one.so lib.so
        cp two.so next.so
        start_target "$(build_target names.c)" swap ./lib.so ./lib.so
        record_until_end "$engine"
        await_samples
        mv next.so lib.so
        # With no build id to check, only the next reading of the mappings shows the change.
        sleep 1
        await_samples
        kill -KILL "$TARGET"
        finish_recording 0
        assert_has "$(<stacks.folded)" ';plugin_one;nap_'
        assert_has "$(<stacks.folded)" ';plugin_second;nap_'
    done
}

@test "another mount namespace, where the same path is another file" {
    need_namespaces
    mkdir root
    copy_target root/app names.c -DINNER=wrong
    copy_target real names.c
    start_contained 'mount -t tmpfs none root; cp real root/app; exec root/app'
    expect "$CHAIN"
}

@test "a library in another mount namespace, as an ordinary user" {
    need_namespaces
    become_ordinary
    mkdir root
    copy_target app names.c
    copy_plugin root/lib.so -DHIDDEN=plugin_wrong_
    copy_plugin real.so
    start_contained "mount -t tmpfs none root; cp real.so root/lib.so
        exec ${AS[*]} ./app plugin root/lib.so"
    expect ';plugin_enter;plugin_hidden;outer;'
}

@test "a chroot, with the debug file in it" {
    need_root
    mkdir jail
    copy_target jail/app names.c
    split_debug jail/app "$(in_tree jail/usr/lib/debug jail/app)"
    start_target jail/app jail jail
    expect "$CHAIN"
}

@test "--debug-dir takes a tree of build ids, an unpacked package, or plain files" {
    copy_target app names.c
    local inner
    inner=$(unnamed app inner)
    split_debug app plain/deep/any-name
    install -D plain/deep/any-name "$(in_tree tree app)"
    install -D plain/deep/any-name "$(in_tree package/usr/lib/debug app)"
    start_target ./app
    expect ";$inner;"
    expect "$CHAIN" --debug-dir tree
    expect "$CHAIN" --debug-dir package
    expect "$CHAIN" --debug-dir plain
}

@test "another build's debug file is refused" {
    copy_target app names.c
    copy_target other names.c -DINNER=wrong
    local inner
    inner=$(unnamed app inner)
    strip app
    split_debug other "$(in_tree tree app)"
    start_target ./app
    expect ";$inner;" --debug-dir tree
}

@test ".gnu_debuglink is followed, and its checksum checked" {
    copy_target app names.c -Wl,--build-id=none
    local inner
    inner=$(unnamed app inner)
    split_debug app .debug/app.debug
    objcopy --add-gnu-debuglink=.debug/app.debug app
    start_target ./app
    expect "$CHAIN"
    echo >>.debug/app.debug
    expect ";$inner;"
}

@test "dwz's shared file is found, and its lack is noted" {
    need_command dwz
    copy_target app names_cxx.cc
    cp app twin
    mkdir debug
    dwz -m debug/shared -M /nowhere/shared app twin
    start_target ./app
    expect ';shop::Order::operator<(shop::Order const&) const;long_name<' --debug-dir debug
    assert_has "$STACKS" ';local(unsigned short, int (*)(char const*));'

    wallprof -p "$TARGET" -n 1 -o profile.json
    run -0 wallprof -i profile.json --info
    assert_has "$output" 'lacks the dwz file'
}

@test "MiniDebugInfo" {
    need_command xz
    copy_target app names.c
    objcopy --only-keep-debug app mini
    strip --strip-debug mini
    xz mini
    strip app
    objcopy --add-section .gnu_debugdata=mini.xz app
    start_target ./app
    expect ';main;outer;inner;'
}

@test "damaged DWARF costs only the lines and inlined calls" {
    copy_target app names.c
    head -c 3000 /dev/zero | tr '\0' '\377' >junk
    objcopy --update-section .debug_info=junk app
    start_target ./app
    expect ';main;outer;inner;'
}

@test "a profile gets its names later, and naming it again changes nothing" {
    record_without_symbols
    rm app
    wallprof -i bare.json --debug-dir debug -o named.json
    run -0 wallprof -i named.json --format folded --lines
    local named=$output
    run -0 wallprof -i named.json --format folded
    assert_has "$output" "$CHAIN"

    run -0 wallprof -i named.json --debug-dir debug --format folded --lines
    assert_equal "$output" "$named"
    strip --strip-debug debug/app.debug
    run -0 wallprof -i named.json --debug-dir debug --format folded --lines
    assert_equal "$output" "$named"
}
