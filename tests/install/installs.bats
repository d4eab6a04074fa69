#!/usr/bin/env bats
# Each way to install, outside the checkout, and then the main job. It needs a git checkout that
# ./bootstrap has built, and takes minutes, so .ci/run calls it and `make check` does not.

load ../cli/recording

# shellcheck disable=SC2034 # bats reads it
BATS_TEST_TIMEOUT=800
ROOT=$(dirname "$TESTS")

# does_main_job PREFIX
does_main_job() {
    start many_threads.c 2
    "$1/bin/wallprof" -p "$TARGET" -n 10 -o gdbpmp.data
    run -0 "$1/bin/wallprof" -i gdbpmp.data
    assert_has "$output" "(spinner) - 10 samples"
    assert_has "$output" "100.00% doze"
    compgen -G "$1/share/man/man1/wallprof.1*"
    compgen -G "$1/share/man/man5/wallprof-profile.5*"
    [ -s "$1/share/bash-completion/completions/wallprof" ]
    compgen -G "$1/share/zsh/*/_wallprof"
    [ -s "$1/lib/systemd/system/wallprof@.service" ]
}

@test "from the Debian package" {
    need_command dpkg-shlibdeps
    make -C "$ROOT/build" deb
    assert_has "$(dpkg-deb --field "$ROOT"/build/wallprof_*.deb Depends)" libdw1
    dpkg-deb --extract "$ROOT"/build/wallprof_*.deb root
    does_main_job "$PWD/root/usr"
}

@test "from the tarball, which passes distcheck; without the viewer" {
    make -C "$ROOT/build" -j2 distcheck ONLY='_test record report' CFLAGS=-O0
    assert_empty "$(tar -tf "$ROOT"/build/wallprof-*.tar.gz | grep -E '\.o$|/\.deps/')"
    tar -xf "$ROOT"/build/wallprof-*.tar.gz --strip-components 1 --one-top-level=source
    (cd source && ./configure --prefix="$PWD/../prefix" --without-curses --enable-werror && make -j2 install)
    assert_lacks "$(ldd prefix/bin/wallprof)" curses
    does_main_job "$PWD/prefix"
}

@test "from a git URL, by the README's commands" {
    git clone "file://$ROOT" source
    run -0 source/bootstrap demo --prefix="$PWD/prefix"
    assert_has "$output" "(hasher) - 100 samples"
    make -C source/build install
    does_main_job "$PWD/prefix"
}

@test "as one static file, in a container that holds nothing else" {
    need_root
    unshare -m true || skip "cannot make a mount namespace"
    make -C "$ROOT/build-static" install DESTDIR="$PWD/staged"
    mkdir -p empty/proc
    cp staged/usr/local/bin/wallprof "$(build_target many_threads.c -static)" empty
    start_target chroot empty /many_threads 2
    # shellcheck disable=SC2016 # the inner shell expands it
    run -0 unshare -m sh -c 'mount -t proc proc empty/proc &&
        exec env -i TERM=xterm "$(command -v chroot)" empty /wallprof -p "$0" -n 10 -o /out.data' "$TARGET"
    assert_has "$output" "no gdb is installed"
    # On a terminal, with no terminfo, the viewer gives way to the text tree.
    TERM=xterm run -0 script -qec "chroot empty /wallprof -i /out.data" /dev/null
    assert_has "$output" "100.00% doze"
}
