#!/usr/bin/env bats
# What is at the other end of a pipe, a socket or a poll set, and who awaits whose answer.
# shellcheck disable=SC2030,SC2031 # each test sets the variables that it reads

load recording

setup() {
    common_setup
    [[ $HOSTTYPE == @(x86_64|aarch64) ]] || skip "waits are not recorded here"
    RECORDER=(wallprof)
}

all_engines() {
    echo gdb native
    trace_probe | grep -qE 'trace engine (may not|needs)|has no trace engine' || echo trace
}

# A line for each run that has a wait: "THREAD: KIND OBJECT CONNECTIONS PEER_NAME FLAG...".
# shellcheck disable=SC2016 # jq expands these
RUNS='. as $p | .threads[] | .name as $thread | .runs[] | $p.activities[.[0] - 1] | select(.wait) |
    . as $activity | (.object | if . then $p.frames[$p.stacks[. - 1][1] - 1].name else . end) as $name |
    [$thread + ":", .wait, $name, .connections, .peer_name,
        ("full", "connected", "accepted", "answer_due", "client_waits" | select($activity[.]))] |
    map(values | tostring | sub("\\[[0-9]+\\]$"; "[N]")) | join(" ")'

last_of_each() { awk '{ last[$1] = $0 } END { for (thread in last) print last[thread] }' | sort; }

# expect_waits ENGINE LINE...: how the recording of each thread ends. A look that the budget puts
# off names less, so this records for longer until all is there.
expect_waits() {
    local duration expected
    expected=$(printf '%s\n' "${@:2}" | sort)
    for duration in 0.3 1 3 10 30; do
        "${RECORDER[@]}" -p "$TARGET" --engine "$1" --duration "$duration" --max-pause 90 \
            --format json -o out.json 2>messages
        WAITS=$(jq -r "$RUNS" out.json)
        [ "$(last_of_each <<<"$WAITS")" != "$expected" ] || return 0
    done
    diff <(echo "$expected") <(last_of_each <<<"$WAITS") || fail "wrong waits with $1"
}

port() { awk -v name="$1" '$1 == name { print $2 }' target.out; }
peers_seen() { jq -r '[.activities[].peer | values] | unique | join(" ")' out.json; }

# Sets KINDS to what `wait_peers kinds` waits on, in this folder.
set_kinds() {
    local theirs ours crowded second
    theirs=127.0.0.1:$(port theirs) ours=127.0.0.1:$(port ours)
    crowded=127.0.0.1:$(port crowded) second=127.0.0.2:$(port second)
    KINDS=(
        "wait_peers: signal"
        "pipe_empty: pipe pipe:[N] peer"
        "pipe_full: pipe pipe:[N] peer full"
        "pipe_polled: pipe pipe:[N] peer"
        "pipe_selected: pipe pipe:[N] peer full"
        "pipe_own: pipe pipe:[N] wait_peers"
        "pipe_unclosed: pipe pipe:[N] peer"
        "pipe_shared: pipe pipe:[N]"
        "fifo: pipe $1/fifo peer"
        "socketpair: socket socket:[N] peer"
        "unix_out: socket theirs peer connected"
        "unix_unread: socket theirs peer connected answer_due"
        "unix_queued: socket theirs peer connected"
        "unix_in: socket ours peer accepted"
        "unix_abstract: socket @$(port abstract) peer connected"
        "unix_accept: accept ours"
        "unix_connect: connect crowded connected"
        "tcp_asked: socket $theirs peer connected answer_due"
        "tcp_answered: socket $theirs peer connected"
        "tcp_fast_ask: socket $theirs peer connected answer_due"
        "tcp_fast_reply: socket $theirs peer connected"
        "tcp_silent: socket $theirs peer connected"
        "tcp_polled: socket $theirs peer connected answer_due"
        "tcp_queued: socket $theirs peer connected answer_due"
        "tcp_full: socket $theirs peer full connected"
        "tcp_in: socket 127.0.0.1:$(port client) peer accepted"
        "tcp_no_listener: socket 127.0.0.1:$(port orphan) peer"
        "tcp_accept: accept $ours"
        "tcp_connect: connect $crowded peer connected"
        "udp: socket udp 127.0.0.1:$(port udp) peer connected"
        "udp_bound: socket udp port $(port udp_bound)"
        "epoll_accept: accept 127.0.0.1:$(port gate)"
        "epoll_idle: poll"
        "epoll_due: socket 127.0.0.1:$(port first), $second 3 peer connected answer_due"
        "epoll_full: socket $second 1 peer full connected"
        "epoll_connect: connect $crowded 2 peer connected"
    )
    [ -z "$(port ipv6)" ] || KINDS+=("tcp6: socket [::1]:$(port ipv6) peer connected answer_due")
}

need_namespaces() {
    need_root
    need_command ip
    unshare "$@" true || skip "cannot make namespaces"
}

# start_apart FLAGS COMMAND...: in the namespaces that unshare makes with those flags.
start_apart() {
    # shellcheck disable=SC2016 # the inner shell expands it
    start_target unshare "$1" --mount-proc --fork --kill-child \
        sh -ec 'ip link set lo up; exec "$@"' sh "${@:2}"
    TARGET=$(pgrep -P "$TARGET")
}

@test "each engine names the other end of pipes, sockets and poll sets" {
    local engine
    start wait_peers.c kinds
    set_kinds "$(pwd -P)"
    for engine in $(all_engines); do
        expect_waits "$engine" "${KINDS[@]}"
        assert_equal "$(peers_seen)" \
            "$(printf '%s\n' "$TARGET" "$(pgrep -P "$TARGET" -x peer)" | sort -n | xargs)"
    done
    is_free "$(pgrep -P "$TARGET" -x peer)"
}

@test "and so from the host into network, mount, PID and user namespaces" {
    need_namespaces -Urnmpf
    start_apart -Urnmp "$(build_target wait_peers.c)" kinds
    set_kinds "$(pwd -P)"
    expect_waits native "${KINDS[@]}"
    assert_has " $(peers_seen) " " $(pgrep -P "$TARGET" -x peer) "
}

@test "the process at the other end of a veth is found, and not its double elsewhere" {
    need_namespaces -nm
    need_command nsenter
    local program server client servers=() clients=()
    program=$(build_target wait_peers.c)
    for _ in 1 2; do
        start_apart -n "$program" serve 0.0.0.0
        server=$TARGET
        start_apart -n sh -c 'echo ready; exec sleep 1000'
        ip link add near netns "$TARGET" type veth peer name far netns "$server" ||
            skip "cannot make a veth"
        nsenter -n -t "$server" sh -ec 'ip address add 10.9.0.2/24 dev far; ip link set far up'
        nsenter -n -t "$TARGET" sh -ec 'ip address add 10.9.0.1/24 dev near; ip link set near up'
        start_target nsenter -n -t "$TARGET" "$program" ask 10.9.0.2 $((${#servers[@]} * 10 + 1))
        servers+=("$server") clients+=("$TARGET")
    done
    for client in 0 1; do
        TARGET=${clients[client]}
        expect_waits native "wait_peers: socket 10.9.0.2:7000 server connected answer_due"
        assert_equal "$(peers_seen)" "${servers[client]}"
    done
}

@test "an ordinary user gets all in the same network, and addresses in another" {
    need_namespaces -nm
    local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    cp "$(build_target wait_peers.c)" "$BATS_TEST_TMPDIR"
    share_folder
    cp "$BATS_TEST_TMPDIR/wait_peers" .
    RECORDER=(as_nobody ./wallprof)
    start_target "${nobody[@]}" ./wait_peers proxy busy 0
    expect_waits native \
        "wait_peers: socket 127.0.0.1:$(port upstream) 3 peer connected answer_due client_waits"
    start_apart -n "${nobody[@]}" ./wait_peers proxy busy 0
    expect_waits native "wait_peers: poll"
    start_apart -n "${nobody[@]}" ./wait_peers chat
    expect_waits native "wait_peers: socket 127.0.0.1:$(port upstream) peer connected"
    start_apart -n "${nobody[@]}" ./wait_peers backend unix idle
    expect_waits native "wait_peers: socket ours"
}

@test "a proxy that awaits its backend differs from one with idle connections to it" {
    local engine
    start wait_peers.c proxy busy 0
    for engine in $(all_engines); do
        expect_waits "$engine" \
            "wait_peers: socket 127.0.0.1:$(port upstream) 3 peer connected answer_due client_waits"
    done
    start wait_peers.c proxy idle 0
    expect_waits native "wait_peers: poll"
    assert_equal "$(uniq <<<"$WAITS")" "wait_peers: poll"
}

@test "and so with hundreds of idle clients, or thousands that wait" {
    (($(ulimit -Hn) >= 16384)) || skip "cannot open 16384 files"
    need_namespaces -nm
    start_apart -n "$(build_target wait_peers.c)" proxy busy 400
    expect_waits native \
        "wait_peers: socket 127.0.0.1:$(port upstream) 3 peer connected answer_due client_waits"
    start_apart -n "$(build_target wait_peers.c)" proxy idle 400
    expect_waits native "wait_peers: poll"
    start_apart -n "$(build_target wait_peers.c)" crowd 1500
    expect_waits native "wait_peers: socket 127.0.0.1:$(port upstream) 1500 connected answer_due"
}

@test "a process of one thread is within a request while its client awaits an answer" {
    local how
    for how in tcp unix; do
        start wait_peers.c backend "$how" locked
        expect_waits native "wait_peers: poll client_waits"
        start wait_peers.c backend "$how" sleeping
        expect_waits native "wait_peers: timer client_waits"
        start wait_peers.c backend "$how" answered
        expect_waits native "wait_peers: poll"
        assert_lacks "$WAITS" client_waits
    done
    start wait_peers.c backend unix idle
    expect_waits native "wait_peers: socket ours peer accepted"
    assert_lacks "$WAITS" client_waits
}

@test "an answer is due although the request left within the tick of the last answer" {
    start wait_peers.c chat
    expect_waits native "wait_peers: socket 127.0.0.1:$(port upstream) peer connected answer_due"
}

@test "no answer is due to a heartbeat" {
    start wait_peers.c heartbeat
    expect_waits native "wait_peers: poll"
    assert_lacks "$WAITS" client_waits
}
