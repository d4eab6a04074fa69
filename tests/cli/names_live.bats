#!/usr/bin/env bats
# Under --live, the target's files are read on threads that block signals.

load helpers
load names

mux() { tmux -u -S "$SOCKET" -f /dev/null "$@" 3>&-; }
has_ended_or_shows() { [ -s status ] || mux capture-pane -p | grep -qF -- "$1"; }

@test "--live survives a library that is truncated during the recording" {
    need_command tmux
    # Large enough to be mapped, and not copied.
    echo 'const char filler[1 << 20] = {1}; void unused(void) {}' >large.c
    # shellcheck disable=SC2086 # CC may hold arguments
    ${CC:-cc} -shared -fPIC -o large.so large.c
    # Without a build id, the mappings are checked several times a second.
    copy_target app names.c -Wl,--build-id=none
    start_target env LD_BIND_NOW=1 LD_PRELOAD="$PWD/large.so" ./app

    # A socket in the folder of the test would have too long a path.
    SOCKET=$(mktemp -u /tmp/wallprof-tmux.XXXXXX)
    defer rm -f "$SOCKET"
    mux new-session -d -x 80 -y 24 -c "$PWD" \
        "ulimit -c 0; '$WALLPROF' -p $TARGET --live -n 200 -s 0.01 -o live.data; echo \$? >status; sleep 60"
    defer mux kill-server
    eventually has_ended_or_shows LIVE
    truncate -s 0 large.so
    eventually has_ended_or_shows ENDED
    mux send-keys q
    eventually test -s status
    assert_equal "$(<status)" 0
    assert_has "$(wallprof -i live.data)" inner
}
