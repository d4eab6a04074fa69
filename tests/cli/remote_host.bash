# For tests of a target that is somewhere else.
# shellcheck disable=SC2034 # the variables are for the tests

# shellcheck source=recording.bash
source "$(dirname "${BASH_SOURCE[0]}")/recording.bash"

# make_remote_host [PROGRAM...]: sets $VIA to a prefix behind which there are only these and the basics.
make_remote_host() {
    mkdir -p host/bin host/tmp
    for name in sh uname mktemp chmod rm head wc sleep grep "$@"; do
        ln -sf "$(command -v "$name")" host/bin/
    done
    VIA="env PATH=$PWD/host/bin TMPDIR=$PWD/host/tmp"
}

remote_host_is_clean() { [ -z "$(ls -A host/tmp)" ]; }

# own_network: sets $NET to a prefix that leads into a network with nothing but loopback.
own_network() {
    need_root
    need_command ip
    unshare -n true || skip "cannot make a network namespace"
    background unshare -n sh -c 'ip link set lo up && : >network-is-up && exec sleep 600'
    eventually test -e network-is-up
    NET=(nsenter -t "$PID" -n)
}

is_held() { is_in_state "$1" t; }

# freeze_in_pause PID: stops that process at a moment when $TARGET is held, and so keeps it held.
freeze_in_pause() {
    eventually is_held "$TARGET"
    kill -STOP "$1"
    sleep 0.2
    is_held "$TARGET" && return
    kill -CONT "$1"
    return 1
}
