#!/usr/bin/env bats
# Recording on a machine that is short of something.

load recording

# in_own_mounts SCRIPT: runs it in a mount namespace, with $0 and $1 for wallprof and the target.
in_own_mounts() {
    need_root
    unshare -m true || skip "cannot make a mount namespace"
    mkdir -p disk spare
    TMPDIR=$PWD/spare run -1 unshare -m sh -c "$1" "$WALLPROF" "$TARGET"
}

@test "a read-only folder is refused before the attach" {
    start many_threads.c 1
    # shellcheck disable=SC2016 # the inner shell expands them
    in_own_mounts 'mount -t tmpfs -o ro none disk && "$0" -p "$1" -o disk/out.data'
    assert_equal "$output" "wallprof: cannot write disk/out.data: Read-only file system"
}

@test "a full disk is refused before the attach" {
    start many_threads.c 1
    # shellcheck disable=SC2016 # the inner shell expands them
    in_own_mounts 'mount -t tmpfs -o size=4k none disk && echo >disk/full && "$0" -p "$1" -o disk/out.data'
    assert_equal "$output" "wallprof: cannot write disk/out.data: No space left on device"
}

@test "a disk that turns out too small loses no samples" {
    start many_threads.c 300
    for engine in $ENGINES; do
        in_own_mounts "mount -t tmpfs -o size=4k none disk && \"\$0\" -p \"\$1\" --engine $engine -n 3 -o disk/out.data"
        assert_has "$output" "No space left on device"
        assert_equal "$(samples_in spare/wallprof-*.data sleeper doze)" 900
        rm spare/wallprof-*.data
    done
}

@test "1,000 threads fit under a low descriptor limit" {
    start many_threads.c 1000
    for engine in $ENGINES; do
        (ulimit -n 40 && wallprof -p "$TARGET" --engine "$engine" -n 2 -o out.data)
        assert_equal "$(samples_in out.data sleeper doze)" 2000
    done
}

@test "any descriptor limit gives a true profile or a clear message" {
    start many_threads.c 3
    for engine in $ENGINES; do
        for limit in 5 8 12 16 20 24 26 28 32; do
            rm -f out.data
            run bash -c 'exec 3>&- 4>&- 5>&-; ulimit -n "$0"; exec "$@"' "$limit" \
                "$WALLPROF" -p "$TARGET" --engine "$engine" -n 2 -o out.data
            if [ "$status" = 0 ]; then
                assert_equal "$limit: $(samples_in out.data sleeper doze)" "$limit: 6"
            else
                assert_equal "$status" 1
                assert_has "$output" "ulimit -n"
            fi
            is_free "$TARGET"
        done
    done
}

@test "a closed stderr pipe does not cost the file" {
    start many_threads.c 1
    wallprof -p "$TARGET" -n 3 -o out.data 2>&1 | true
    assert_equal "${PIPESTATUS[0]}" 0
    assert_equal "$(samples_in out.data sleeper doze)" 3
}
