#!/usr/bin/env bats
# What each engine records of a wait: its kind, its object and its peer. wait_peers.bats has those
# on pipes and sockets.
# shellcheck disable=SC2030,SC2031 # each test sets the variables that it reads

load recording

setup() {
    common_setup
    [[ $HOSTTYPE == @(x86_64|aarch64) ]] || skip "waits are not recorded here"
    HERE=$(pwd -P)
    WAYS="gdb native stops"
    trace_probe | grep -qE 'trace engine (may not|needs)|has no trace engine' || WAYS+=" trace"
}

all_asleep() { ! grep -q '^State:.[Rt]' "/proc/$1"/task/*/status; }

# record WAY [OPTION...]: an engine, or "stops" for native without perf events. Writes out.json.
record() {
    local program=("$WALLPROF" --engine "$1")
    [ "$1" != stops ] ||
        program=("$(build_target forbid.c)" perf_event_open "$WALLPROF" --engine native)
    echo "recording with $1"
    checked timeout -s KILL 60 "${program[@]}" -p "$TARGET" -n 4 --max-pause 90 --format json -o out.json "${@:2}" \
        2>messages
}

record_at_rest() { eventually all_asleep "$TARGET" && record "$@"; }

# shellcheck disable=SC2016 # jq expands these
SLEEPS='. as $p | .threads[] | .name as $thread | .runs[] | $p.activities[.[0] - 1] |
    select(.state == "sleeping" or .state == "disk") | (.object // .lock) as $object |
    .thread = $thread | .name = ($object | if . then $p.frames[$p.stacks[. - 1][1] - 1].name else . end) |
    .kind = (.wait // if .mutex then "mutex" elif .lock then "futex" else "unknown" end)'

# Sets $WAITS to a line for each thread's waits: "THREAD: KIND OBJECT PEER PEER_NAME timed".
read_waits() {
    WAITS=$(jq -r "$SLEEPS"' | [.thread + ":", .kind, .name, .peer // .holder, .peer_name,
        if .timed then "timed" else null end] | map(values | tostring) | join(" ")' out.json | uniq)
}

waits_of() { sed -n "s/^$1: //p" <<<"$WAITS"; }

# expect THREAD WAIT: it had no other.
expect() { assert_equal "$(waits_of "$1")" "$2"; }

# expect_named THREAD KIND OBJECT: for waits that come and go, of which some may lack their object.
expect_named() {
    assert_equal "$(waits_of "$1" | grep -vx -e "$2" -e unknown | sort -u)" "$2 $3"
}

child_named() { pgrep -P "$TARGET" -x "$1"; }

# start_contained MODE: in mount and PID namespaces of its own, with /mnt as its folder.
start_contained() {
    unshare -mpf true || skip "cannot make namespaces"
    cp "$(build_target wait_objects.c)" program
    # shellcheck disable=SC2016 # the inner shell expands it
    start_target unshare -mpf --mount-proc --kill-child sh -c \
        'mount -t tmpfs none /mnt && cp program /mnt && cd /mnt && exec ./program "$0"' "$1"
    read -r TARGET <"/proc/$TARGET/task/$TARGET/children" || :
    HERE=/mnt
}

# start_on_slow_files MILLISECONDS
start_on_slow_files() {
    need_root
    [ -c /dev/fuse ] || skip "there is no FUSE here"
    unshare -m true || skip "cannot make a mount namespace"
    mkdir slow
    start_target unshare -m "$(build_target slow_files.c)" slow "$1" \
        "$(build_target wait_objects.c)" files slow
}

expect_every_kind() {
    local thread
    read_waits
    for thread in sleeps polls_nothing selects_nothing reads_timer; do
        expect "$thread" "timer timed"
    done
    expect pauses signal
    expect reads_signals signal
    expect sigwaits "signal timed"
    expect reads_events "device anon_inode:[eventfd]"
    expect reads_terminal "device /dev/ptmx"
    expect opens_fifo "pipe $HERE/unopened"
    assert_has "$(waits_of reads_fifo)" "pipe $HERE/fifo"
    expect gets_aio poll
    expect joins "join $(tid_of sleeps)"
    expect waits_for_pid "child $(child_named awaited_child) awaited_child"
    expect waits_for_any child
    expect dequeues "futex queue_ready"
    expect waits_timed "futex timed_ready timed"
    assert_has "$(waits_of takes_semaphore)" "futex 0x"
    assert_equal "$(jq .traits.waits out.json)" true
}

# The later engines find the timed waits in restart_syscall, where gdb's pauses have left them.
@test "tells timers, signals, devices, children, joins and condition variables apart" {
    start wait_objects.c kinds
    for way in $WAYS; do
        record_at_rest "$way"
        expect_every_kind
    done
}

@test "gives a container's paths as it sees them, and its ids as we do" {
    start_contained kinds
    for way in $WAYS; do
        record_at_rest "$way"
        expect_every_kind
    done
}

@test "names a process's only child in a wait for any" {
    start wait_objects.c child
    record_at_rest native
    read_waits
    expect waits_for_any "child $(child_named only_child) only_child"
}

has_child() { [ -n "$(child_named "$1")" ]; }

@test "names the child of a vfork, and of a wait on a pidfd" {
    start wait_objects.c spawns
    eventually has_child unstarted
    record_at_rest native
    read_waits
    expect vforks "child $(child_named unstarted) unstarted"
    expect waits_for_pidfd "child $(child_named awaited_child) awaited_child"
}

@test "names the side of a sendfile or a splice that it waits for" {
    start wait_objects.c transfers
    record_at_rest native
    grep -q pipe_wait_readable /proc/kallsyms || skip "needs Linux 5.9"
    read_waits
    assert_has "$(waits_of file_to_socket)" "socket socket:["
    assert_has "$(waits_of file_to_fifo)" "pipe $HERE/full"
    assert_has "$(waits_of fifo_to_socket)" "pipe $HERE/empty"
    assert_has "$(waits_of pipe_to_socket)" "pipe pipe:["
    assert_has "$(waits_of socket_to_pipe)" "socket socket:["
}

expect_lock_holders() {
    read_waits
    expect flocks "file_lock $HERE/flock $(child_named flock_holder) flock_holder"
    expect locks_low "file_lock $HERE/ranges $(child_named low_holder) low_holder"
    expect locks_high "file_lock $HERE/ranges $(child_named high_holder) high_holder"
    expect locks_ofd "file_lock $HERE/ofd $(child_named ofd_holder) ofd_holder"
    expect upgrades "file_lock $HERE/upgraded $(child_named reader) reader"
    expect flocks_orphan "file_lock $HERE/inherited $(child_named heir) heir"
}

need_inodes_in_fdinfo() { grep -q ^ino: /proc/self/fdinfo/1 || skip "needs Linux 5.14"; }

@test "finds the holder of a flock, a POSIX lock, an OFD lock, and a flock whose taker has gone" {
    need_inodes_in_fdinfo
    start wait_objects.c locks
    for way in $WAYS; do
        record_at_rest "$way"
        expect_lock_holders
    done
}

@test "finds those holders in a container" {
    need_inodes_in_fdinfo
    start_contained locks
    record_at_rest native
    expect_lock_holders
}

@test "names another user's process that holds a POSIX lock" {
    need_root
    need_inodes_in_fdinfo
    share_folder
    start wait_objects.c locks
    holder=$(child_named low_holder)
    cp "$(build_target wait_objects.c)" program
    chmod 666 ranges
    start_target setpriv --reuid 65534 --regid 65534 --clear-groups ./program range
    eventually all_asleep "$TARGET"
    as_nobody ./wallprof -p "$TARGET" --engine native -n 4 --format json -o out.json
    read_waits
    expect locks_low "file_lock $(pwd -P)/ranges $holder low_holder"
}

@test "gives paths from the root of a chroot" {
    need_root
    need_inodes_in_fdinfo
    start wait_objects.c chroot
    record_at_rest native
    read_waits
    expect flocks "file_lock /flock $(child_named flock_holder) flock_holder"
}

has_thread() { [ -n "$(tid_of "$1")" ]; }
is_in_pause() { grep -qs 'pause\|sigsuspend' "/proc/$1/wchan"; }
second_holder_waits() { grep -qs lock "/proc/$(child_named second_holder)/wchan"; }

# await_rounds: until $PROFILER has had time for several more looks at each holder.
await_rounds() {
    local until=$((${EPOCHREALTIME/[.,]/} + 300000))
    await_samples
    while ((${EPOCHREALTIME/[.,]/} < until)); do sleep 0.05; done
    await_samples
}

@test "follows a lock that changes its holder while a waiter sleeps" {
    need_inodes_in_fdinfo
    for way in ${WAYS#gdb native stops} native; do
        start wait_objects.c handover
        eventually second_holder_waits
        eventually all_asleep "$TARGET"
        kill -USR1 "$TARGET"
        eventually has_thread flocks_last
        eventually all_asleep "$TARGET"
        first=$(child_named first_holder) second=$(child_named second_holder)
        record_in_background --engine "$way" --duration 100 --format json -o out.json
        await_rounds
        kill -USR1 "$TARGET"
        eventually is_in_pause "$second"
        eventually is_in_pause "$(tid_of second_owner)"
        await_rounds
        kill -INT "$PROFILER"
        wait "$PROFILER" || :
        read_waits
        assert_equal "$(waits_of flocks_last | grep holder | uniq)" \
            "file_lock $HERE/flock $first first_holder"$'\n'"file_lock $HERE/flock $second second_holder"
        assert_equal "$(waits_of last_in_line | grep ^mutex | uniq)" \
            "mutex passed_lock $TARGET"$'\n'"mutex passed_lock $(tid_of second_owner)"
        kill -KILL "$TARGET"
        eventually has_ended "$second"
    done
}

@test "a trace shows a deadlock, and none among threads that pass their locks on" {
    need_perf_events
    start lockers.c ring
    record_at_rest trace -n 100 -s 0.01
    assert_has "$(wallprof -i out.json --locks)" DEADLOCK
    start lockers.c baton
    record trace -n 100 -s 0.01
    assert_lacks "$(wallprof -i out.json --locks)" DEADLOCK
}

expect_files() {
    read_waits
    expect_named reads file_read "$HERE/slow/read"
    expect_named writes file_write "$HERE/slow/written"
    expect_named syncs file_sync "$HERE/slow/synced"
    expect_named msyncs file_sync "$HERE/slow/map_synced"
    expect_named allocates file_write "$HERE/slow/grown"
    expect_named stats file_read "$HERE/slow/slow_name"
}

@test "names the file of a read, a write, a sync, a look-up and a page fault" {
    start_on_slow_files 60
    for way in $WAYS; do
        record "$way" -n 8 -s 0.04
        expect_files
        if [[ $way != stops && $WAYS == *trace ]]; then
            expect_named faults page_fault "$HERE/slow/mapped"
        elif [ "$way" = stops ]; then
            assert_equal "$(waits_of faults | grep -vx unknown | sort -u)" page_fault
        fi
    done
}

@test "names files on a mount that hangs, and does not hang itself" {
    start_on_slow_files 3600000
    for way in ${WAYS#gdb}; do
        record_at_rest "$way"
        expect_files
        expect faults page_fault
        expect sends "file_read $HERE/slow/sent"
    done
}

# renewals_of THREAD: "true", "false" or both.
renewals_of() {
    jq -r --arg name "$1" "$SLEEPS"' | select(.thread == $name) | .renewed // false' out.json |
        sort -u | paste -s
}

@test "tells many short waits from a long one that its own stops interrupt" {
    start wait_objects.c renewals
    for way in $WAYS; do
        record "$way" -n 20 -s 0.01
        assert_has "$(renewals_of naps)" true
        for thread in sleeps sleeps_deep epolls; do
            assert_equal "$(renewals_of "$thread")" false
        done
    done
}

@test "the gdb engine knows the system call, and still has no kernel frames" {
    start wait_objects.c renewals
    record gdb
    assert_equal "$(jq -r "$SLEEPS"' | select(.thread == "sleeps") | .syscall' out.json | uniq)" \
        clock_nanosleep
    run -1 wallprof -i out.json --kernel
    assert_has "$output" "needs kernel frames"
}

@test "records no waits of a 32-bit program, whose calls have other numbers" {
    need_x86_64
    # shellcheck disable=SC2016 # assembly: nanosleep, which has the number of x86-64's sync
    echo '.globl _start; _start: push $0; push $1000; mov %esp, %ebx; xor %ecx, %ecx
        mov $162, %eax; int $0x80; jmp _start' >old.s
    as --32 -o old.o old.s
    ld -m elf_i386 -o old old.o
    background ./old
    TARGET=$PID
    within 30 test "/proc/$PID/exe" -ef old || skip "this kernel runs no 32-bit programs"
    record_at_rest gdb
    assert_equal "$(jq -r "$SLEEPS"' | "\(.kind) \(.syscall)"' out.json | uniq)" "unknown null"
    assert_equal "$(jq .traits.waits out.json)" null
}
