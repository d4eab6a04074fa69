#!/usr/bin/env bats
# A sleeper's stack is found without its frame pointer, or is cut; it is never false.
# The trace engine never stops a thread, so it shows what the unwinder finds alone.
# shellcheck disable=SC2317 # each_build calls each check

load stacks

# The C library's two frames, which have names only if its symbols are installed.
START='^[^;]*;[^;]*'

setup() {
    common_setup
    need_perf_events
}

# record_build WALLPROF SOURCE FLAGS SLEEPERS [ARG...]
record_build() {
    start_built "$2" "$3" "${@:5}" && eventually threads_in S "$4" && WALLPROF=$1 sample trace &&
        kill -KILL "$TARGET"
}

# each_build SOURCE SLEEPERS [ARG...]: calls `check` on a recording of each build of the program.
each_build() {
    local flags folder
    for flags in -fomit-frame-pointer -fno-omit-frame-pointer -static '-fno-pie -no-pie'; do
        echo "$flags"
        folder=$(made_once record_build "$WALLPROF" "$1" "$flags ${MORE_FLAGS-}" "${@:2}")
        cp "$folder/out.data" .
        check
    done
}

each_case() { MORE_FLAGS=-foptimize-sibling-calls each_build frame_search.c 11; }

# assert_thread THREAD FRAMES: just these lie between the C library's start and its poll.
assert_thread() { assert_whole "$1" "$START;$2;_*(libc_)?poll\$"; }

# assert_true_or_cut THREAD CALLERS SLEEPER
assert_true_or_cut() { assert_stacks "$1" "(^\[stack cut\]|$START;$2);$3;[^;]*\$"; }

@test "a direct call to a frame of no fixed size is found, among stale ones and from afar" {
    check() {
        assert_thread direct 'serve;dispatch;direct;named'
        assert_thread stale 'serve;dispatch;stale;named'
        assert_thread far 'serve;dispatch;far;vast'
    }
    each_case
}

@test "so is a tail call, and the only indirect call" {
    check() {
        assert_thread tail 'tail;jumped_to'
        assert_thread pointer 'pointer;dispatch;pointed'
    }
    each_case
}

@test "main and a start function are found, even on the stack of an earlier thread" {
    check() {
        assert_whole frame_search '^_start;([^;]*;){1,2}main;[^;]*$'
        assert_thread reused later
    }
    each_case
}

@test "stale recursion and a coroutine's host are not taken for callers" {
    check() {
        assert_true_or_cut recursive recursive recurse
        assert_stacks coroutine '^(\[stack cut\]|[^;]*;coroutine);in_coroutine;[^;]*$'
    }
    each_case
}

@test "a stack that stale frames make ambiguous is cut" {
    need_x86_64
    check() {
        assert_stacks hidden.poll '^\[stack cut\];hidden_poll;[^;]*$'
        assert_stacks hidden.epoll '^\[stack cut\];hidden_epoll;[^;]*$'
    }
    each_case
}

@test "frames are found below a start function that was given a function" {
    check() {
        assert_thread poll 'elastically;quietly;wait_poll'
        assert_whole epoll "$START;quietly;wait_epoll_elastically;[^;]*\$"
    }
    each_build waiters.c 4 elastic
}

@test "the search does not mend a corrupt or cyclic stack" {
    check() {
        assert_whole elastic.nap "$START;begin;elastic;nap;[^;]*\$"
        assert_stacks corrupt.nap '^\[stack cut\];'
        assert_stacks cyclic.nap '^\[stack cut\];'
    }
    each_build stacks.c 4 elastic corrupt cyclic
}

@test "a leaf's caller is found without the link register" {
    check() {
        assert_whole mutex ';serve;lock;_*pthread_mutex_lock'
        assert_whole condition ';serve;await;_*pthread_cond_wait'
        assert_whole poll ';serve;in_poll;[^;]*$'
        assert_whole nanosleep ';serve;in_nanosleep;'
        assert_whole raw ';serve;raw;wait_raw;syscall$'
        assert_whole stale ';serve;stale;wait_roomily;syscall$'
        assert_whole twice ';serve;twice;wait_twice;syscall$'
        assert_whole start ';start;syscall$'
        assert_stacks hidden '(^\[stack cut\]|;serve;wait_raw);syscall$'
    }
    each_build leaf_search.c 10
}
