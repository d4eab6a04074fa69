#!/usr/bin/env bats
# The native engine: what the target feels, and what gdb cannot do.
# shellcheck disable=SC2030,SC2031 # each test has a TARGET of its own

load stacks

setup() {
    common_setup
    need_native
}

# switches_by_thread: "NAME VOLUNTARY INVOLUNTARY" for each thread.
switches_by_thread() {
    cat "/proc/$TARGET"/task/*/status |
        awk '/^Name:/ { printf "\n%s", $2 } /ctxt_switches/ { printf " %s", $2 }'
}

start_quiet() {
    start_built waiters.c "${1-}" quiet
    eventually threads_in S 6
}

assert_quiet_stacks() {
    for name in epoll signal socket poll condition; do
        assert_whole "$name" ";quietly;wait_$name;"
        assert_equal "$(samples_in out.data "$name")" "$1"
    done
}

@test "sleepers are never woken, with or without frame pointers" {
    need_x86_64
    for flags in -fomit-frame-pointer -fno-omit-frame-pointer -O0; do
        start_quiet "$flags"
        before=$(switches_by_thread)
        sample native -n 50
        assert_equal "$(switches_by_thread)" "$before"
        assert_quiet_stacks 50
        assert_equal "$(<target.out)" ready
    done
}

@test "a call that is entered just as the stop lands does not fail with EINTR" {
    need_x86_64
    start waiters.c short
    sample native -s 0 -n 100000 --duration 2
    assert_equal "$(<target.out)" ready
    for name in epoll signal socket; do
        assert_whole "$name" ';wait_briefly'
    done
}

@test "a sample that is marked as asleep is in a wait" {
    start waiters.c short
    sample native -s 0 -n 100000 --duration 1
    assert_lacks "$(wallprof -i <(in_states out.data sleeping disk) --format folded)" now_ns
    assert_has "$(wallprof -i out.data --format folded --on-cpu)" now_ns
}

@test "a thread that runs in a system call has that call" {
    start sensitive.c urandom
    sample native -n 1
    assert_stacks sensitive '\[syscall read\]$' --kernel
}

gained_switches() {
    # shellcheck disable=SC2016 # awk expands them
    local script='$1 == name { print $2 }'
    echo $(($(switches_by_thread | awk -v name="$1" "$script") - $(awk -v name="$1" "$script" <<<"$2")))
}

@test "sleepers in frames of no fixed size are whole, and keep their timeouts" {
    need_x86_64
    start waiters.c elastic
    eventually threads_in S 4
    before=$(switches_by_thread)
    sample native -n 100 -s 0.01
    assert_whole poll ';elastically;quietly;wait_poll;'
    assert_stacks poll '\[syscall poll\]' --kernel
    assert_whole epoll ';quietly;wait_epoll_elastically;'
    assert_equal "$(gained_switches poll "$before") $(gained_switches epoll "$before")" "0 0"
    assert_has "$(<target.out)" 'timed out'
    assert_lacks "$(<target.out)" EINTR
}

@test "a sleeper is stopped for its registers once, and never if that would stretch its timeout" {
    need_x86_64
    with_ptrace_alone
    start frame_search.c
    eventually threads_in S 11
    before=$(switches_by_thread)
    sample native -n 100 -s 0.01

    assert_whole hidden.poll ';hide;dispatch;hidden_poll;'
    assert_stacks hidden.poll '\[syscall poll\]' --kernel
    assert_between "$(gained_switches hidden.poll "$before")" 1 2

    assert_equal "$(gained_switches hidden.epoll "$before")" 0
    assert_stacks hidden.epoll '^\[stack cut\];hidden_epoll;'
    assert_has "$(<messages)" 'the stacks of some waits are cut'
    assert_lacks "$(<target.out)" EINTR
}

@test "with perf events even that sleeper is not stopped" {
    need_x86_64
    need_perf_events
    start frame_search.c
    eventually threads_in S 11
    before=$(switches_by_thread)
    sample native -n 20
    assert_equal "$(switches_by_thread)" "$before"
    assert_stacks hidden.poll '^\[stack cut\];hidden_poll;'
    assert_has "$(<messages)" 'the stacks of some waits are cut'
}

# bats test_tags=alone
@test "runs that end before their sample still count as running" {
    for _ in perf ptrace; do
        start bursts.c 30 300
        sample native -n 3000 -s 0.001
        kill "$TARGET"
        wait "$TARGET"
        # Waking and going to sleep take some more, which the program does not count.
        assert_between "$(ready_in out.data bursts)" \
            "$(awk 'END { print $1 * 30 * 0.6 }' target.out)" 1500
        with_ptrace_alone
    done
}

# bats test_tags=alone
@test "more running threads than descriptors lose no sample" {
    need_command taskset
    cpu=$(allowed_cpu)
    mapfile -t shapes < <(yes stale | head -n 60)
    start_target taskset -c "$cpu" "$(build_target stacks.c)" "${shapes[@]}"
    (
        ulimit -n 64
        sample native -n 20
    )
    assert_equal "$(samples_in out.data stale.run spin)" 1200
}

@test "threads that are left out are listed, and not touched" {
    start waiters.c spin
    before=$(switches_by_thread | awk '$1 == "spinner" { print $2 }')
    sample native -n 20 -x spinner
    assert_equal "$(switches_by_thread | awk '$1 == "spinner" { print $2 }')" "$before"
    assert_equal "$(samples_in out.data spinner)" 0
    assert_has "$(wallprof -i out.data --info)" spinner
}

# bats test_tags=alone
@test "a thread that is waiting for a CPU gets a sample in every round" {
    need_command taskset
    program=$(build_target stacks.c)
    cpu=$(allowed_cpu)
    start_target taskset -c "$cpu" "$program" stale stale stale stale stale stale stale stale
    sample native -n 200 -s 0.001
    assert_equal "$(ready_in out.data stale.run spin)" 1600
    is_free "$TARGET"
}

@test "a process whose main thread has exited is sampled" {
    start waiters.c headless
    eventually threads_in Z 1
    sample native
    assert_whole spinner ';spin$'
    assert_equal "$(samples_in out.data spinner)" 5
}

@test "uninterruptible sleep is sampled, and holds up nobody" {
    need_x86_64
    start waiters.c vfork
    eventually threads_in D 1
    sample native
    assert_whole forker ';fork_and_wait;_*vfork$'
    assert_stacks forker '\[syscall vfork\]' --kernel
    assert_equal "$(samples_in out.data forker '' --off-cpu)" 5
    assert_equal "$(ready_in out.data spinner spin)" 5
    is_free "$TARGET"
}

@test "a stopped process is sampled, and stays stopped" {
    start_built stacks.c -fno-omit-frame-pointer stale elastic
    eventually threads_in S 3
    kill -STOP "$TARGET"
    eventually threads_in T 5
    sample native
    assert_whole stale.run ';begin;stale;roomy;spin$'
    assert_whole elastic.run ';begin;elastic;spin$'
    assert_has "$(wallprof -i out.data --info)" stopped
    assert_equal "$(samples_in <(in_states out.data stopped) elastic.run)" 5
    eventually threads_in T 5
}

@test "a sleeper has its system call, and the kernel's frames or the wait channel" {
    start_quiet
    sample native
    assert_stacks condition ';\[syscall futex\];.*futex' --kernel
    assert_lacks "$(stacks_of condition)" '[syscall'
    if [ -r "/proc/$TARGET/stack" ] && [ -n "$(cat "/proc/$TARGET/stack")" ]; then
        assert_stacks condition ';\[syscall futex\];.*;.*;.*futex' --kernel
    fi
}

@test "an ordinary user gets whole stacks and the wait channel" {
    need_root
    program=$(build_target waiters.c)
    share_folder
    cp "$program" .
    start_target setpriv --reuid 65534 --regid 65534 --clear-groups ./waiters quiet
    eventually threads_in S 6
    as_nobody ./wallprof -p "$TARGET" --engine native -n 5 -o out.data
    assert_quiet_stacks 5
    assert_stacks condition ';\[syscall futex\];[^;]*futex[^;]*$' --kernel
}

@test "JIT code is crossed by its frame pointer, and named from the perf map" {
    need_x86_64
    start jitted.c
    eventually threads_in S 1
    sample native
    rm "/tmp/perf-$TARGET.map"
    assert_whole jitted ';main;enter;script:hot loop;spin'
    assert_whole napper ';enter;script:hot loop;nap;.*pause'
}

@test "a container's process is sampled from the host: other namespaces, another libc" {
    need_x86_64
    need_command musl-gcc
    unshare --mount --pid --fork true || skip "cannot make namespaces"
    mkdir -p root/lib root/tmp
    cp "$(CC=musl-gcc build_target jitted.c)" root/app
    cp -L /lib/ld-musl-x86_64.so.1 root/lib
    start_target unshare --mount --pid --fork --kill-child chroot root /app
    read -r TARGET <"/proc/$TARGET/task/$TARGET/children" || :
    eventually threads_in S 1
    [ -f root/tmp/perf-1.map ]
    sample native
    assert_whole app '^_start;.*main;enter;script:hot loop;spin'
    assert_whole napper ';enter;script:hot loop;nap;pause'
}

@test "a Go program's stacks are whole" {
    need_command go
    cat >main.go <<'GO'
package main

//go:noinline
func spin() { for {} }

func main() { println("ready"); spin() }
GO
    go build -o gopher main.go
    start_target sh -c 'exec ./gopher 2>&1'
    sample native -n 50
    assert_has "$(stacks_of gopher)" ';runtime.main;main.main;main.spin'
    assert_between "$(samples_in out.data gopher '[stack cut]')" 0 5
}

@test "without schedstat, sleepers are still not woken" {
    need_x86_64
    start_quiet
    before=$(switches_by_thread)
    sample_without schedstat
    assert_has "$(<messages)" 'no schedstat here, so threads that waited for a CPU show as running'
    assert_equal "$(switches_by_thread)" "$before"
    assert_quiet_stacks 50
}

@test "without schedstat, a thread that moves is followed" {
    start waiters.c short
    sample_without schedstat
    assert_whole epoll ';wait_briefly'
    start stacks.c vdso
    sample_without schedstat
    assert_equal "$(ready_in out.data vdso.run vdso)" 50
}

# bats test_tags=alone
@test "without the syscall file, each sleeper is stopped once" {
    need_x86_64
    start_quiet
    sample_without syscall
    assert_has "$(<messages)" 'no syscall file'
    assert_quiet_stacks 50
    # These three have a timeout, which must not start anew.
    assert_equal "$(sort target.out | xargs)" 'EINTR in epoll_wait EINTR in recv EINTR in sigtimedwait ready'
    assert_has "$(<messages)" '3 system calls may have been cut short'
    assert_between "$(switches_by_thread | awk '$1 == "epoll" { print $2 }')" 2 8
}

@test "without process_vm_readv, stacks are read from a file" {
    start stacks.c stale
    eventually threads_in S 2
    "$(build_target forbid.c)" process_vm_readv \
        "$WALLPROF" -p "$TARGET" --engine native -n 5 -o out.data 2>messages
    assert_has "$(<messages)" process_vm_readv
    assert_whole stale.run ';begin;stale;roomy;spin$'
    assert_whole stale.nap ';begin;stale;roomy;nap;'
}

@test "without ptrace and perf events, it fails and says why" {
    start waiters.c spin
    with_ptrace_alone
    export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0 # that check needs ptrace too
    run -1 "$(build_target forbid.c)" ptrace \
        "$WALLPROF" -p "$TARGET" --engine native -n 5 -o out.data
    assert_has "$output" "cannot attach to $TARGET"
}

@test "many threads are sampled with few descriptors" {
    start many_threads.c 200
    (
        ulimit -n 64
        sample native
    )
    assert_equal "$(wallprof -i out.data --format folded | awk '{ n += $NF } END { print n }')" \
        $((5 * $(find "/proc/$TARGET/task" -mindepth 1 -maxdepth 1 | wc -l)))
    assert_lacks "$(<messages)" cut
}

@test "a long recording of threads that keep changing has every sample" {
    start lockers.c busy
    sample native -n 3000 -s 0.0002
    assert_equal "$(samples_in out.data busy)" 18000
}

@test "a 32-bit program is refused clearly" {
    need_x86_64
    # shellcheck disable=SC2016 # assembly
    echo '.globl _start; _start: mov $29, %eax; int $0x80; jmp _start' >old.s
    as --32 -o old.o old.s
    ld -m elf_i386 -o old old.o
    background ./old
    within 30 test "/proc/$PID/exe" -ef old || skip "this kernel runs no 32-bit programs"
    run -1 wallprof -p "$PID" --engine native -n 1
    assert_has "$output" 32-bit
    assert_has "$output" '--engine gdb'
}

# bats test_tags=alone
@test "libraries that take turns at one address keep their own names" {
    for name in one two; do
        cp "$(build_target scheduling_plugin.c -shared -fPIC "-DENTRY=via_$name")" "$name.so"
    done
    start_built scheduling.c -ldl plugins
    sample native -s 0.001 -n 100000 --duration 4
    # It takes two swaps to learn that the place is contested.
    stacks=$(stacks_of plugins --from 1)
    assert_has "$stacks" 'via_one;rest'
    assert_has "$stacks" 'via_two;doze'
    assert_lacks "$stacks" 'via_one;doze'
    assert_lacks "$stacks" 'via_two;rest'
}

@test "the unwinder and the engine compile for AArch64" {
    need_command aarch64-linux-gnu-gcc
    for source in "$TESTS"/../src/{symbols/unwind,engine/native,collect,collect/perf}/*.c; do
        [[ $source != */x86_64* ]] || continue
        # The libraries' headers suit any architecture.
        aarch64-linux-gnu-gcc -c -fPIC -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wconversion -Werror \
            -I"$TESTS/../src" -idirafter /usr/include "$source"
    done
    aarch64-linux-gnu-gcc -shared -o native.so ./*.o
    assert_no_line ' U (architecture|registers_|code_)' <(aarch64-linux-gnu-nm native.so)
}
