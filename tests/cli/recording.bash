# For tests that record: ways to watch a recording, and to read what it saved.
# shellcheck disable=SC2034 # the variables are for the tests

# shellcheck source=helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/helpers.bash"

# The engines that take samples. The native one needs x86-64 or AArch64.
case $HOSTTYPE in
x86_64 | aarch64) ENGINES=${WALLPROF_TEST_ENGINES:-gdb native} ;;
*) ENGINES=gdb ;;
esac

# start SOURCE [ARG...]: builds and starts one of tests/targets.
start() {
    local program
    program=$(build_target "$1")
    start_target "$program" "${@:2}"
}

# record_in_background ARG...: sets $PROFILER. Its messages go to the file "messages".
record_in_background() {
    background "$WALLPROF" -p "$TARGET" "$@" 2>messages
    PROFILER=$PID
}

is_stopped() { is_in_state "$1" T && ! is_traced "$1"; }

# samples_in FILE THREAD [FUNCTION] [OPTION...]: the samples of threads of that name that passed
# through the function.
samples_in() {
    wallprof -i "$1" --format folded "${@:4}" |
        awk -v thread="$2" -v name="${3-}" '
            { count = $NF; sub(/ [^ ]*$/, ";") }
            index($0, thread ";") == 1 && (name == "" || index($0, ";" name ";")) { sum += count }
            END { if (!NR) exit 1; print sum + 0 }' || fail "$1 gave no stacks"
}

# in_states FILE STATE...: the profile as JSON, with only the samples in those states.
in_states() {
    wallprof -i "$1" --format json | jq --args '.activities as $all |
        .threads[].runs |= map(select($all[.[0] - 1].state | IN($ARGS.positional[])))' "${@:2}"
}

# ready_in FILE THREAD [FUNCTION]: as samples_in, of those on a CPU or waiting for one. The machine's
# load decides which of the two they are.
ready_in() { samples_in <(in_states "$1" running runnable) "$2" "${3-}"; }

# with_ptrace_alone: from here on, wallprof may not use perf events, as for most ordinary users.
with_ptrace_alone() {
    [ "$WALLPROF" != "$BATS_TEST_TMPDIR/confined" ] || return 0
    printf '#!/bin/sh\nexec "%s" perf_event_open "%s" "$@"\n' \
        "$(build_target forbid.c)" "$WALLPROF" >"$BATS_TEST_TMPDIR/confined"
    chmod +x "$BATS_TEST_TMPDIR/confined"
    WALLPROF=$BATS_TEST_TMPDIR/confined
}

# share_cpu_with_hogs COUNT: puts $TARGET on one CPU with so many processes that spin.
share_cpu_with_hogs() {
    local i
    taskset -acp "$(allowed_cpu)" "$TARGET" >/dev/null
    for ((i = 0; i < $1; i++)); do
        background taskset -c "$(allowed_cpu)" sh -c 'while :; do :; done'
    done
}

# sample_without FILE [ENGINE]: records out.data while that file of $TARGET's threads reads as empty.
sample_without() {
    unshare --mount true || skip "cannot make a mount namespace"
    # shellcheck disable=SC2016 # the inner shell expands it
    unshare --mount sh -ec 'for file in /proc/$1/task/*/$2; do mount --bind /dev/null "$file"; done
        exec "$0" -p "$1" --engine "$3" -n 50 -s 0.002 -o out.data' \
        "$WALLPROF" "$TARGET" "$1" "${2:-native}" 2>messages
}
