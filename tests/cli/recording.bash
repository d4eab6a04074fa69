# For tests that record: ways to watch a recording, and to read what it saved.
# shellcheck disable=SC2034 # the variables are for the tests

# shellcheck source=helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/helpers.bash"

# The engines that take samples. The native one needs x86-64 or AArch64.
case $(uname -m) in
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

# finish_recording STATUS: waits for $PROFILER, which must exit so.
finish_recording() {
    local status=0
    wait "$PROFILER" || status=$?
    [ "$status" = "$1" ] || fail "exit status $status, not $1: $(<messages)"
}

is_stopped() { [ "$(state_of "$1")" = T ] && ! is_traced "$1"; }

# samples_in FILE THREAD [FUNCTION] [OPTION...]: the samples of threads of that name that passed
# through the function.
samples_in() {
    "$WALLPROF" -i "$1" --format folded "${@:4}" 2>/dev/null |
        awk -v thread="$2" -v name="${3-}" '
            { count = $NF; sub(/ [^ ]*$/, ";") }
            index($0, thread ";") == 1 && (name == "" || index($0, ";" name ";")) { sum += count }
            END { print sum + 0 }'
}

# in_states FILE STATE...: the profile as JSON, with only the samples in those states.
in_states() {
    "$WALLPROF" -i "$1" --format json | jq --args '.activities as $all |
        .threads[].runs |= map(select($all[.[0] - 1].state | IN($ARGS.positional[])))' "${@:2}"
}

# ready_in FILE THREAD [FUNCTION]: as samples_in, of those on a CPU or waiting for one. The machine's
# load decides which of the two they are.
ready_in() { samples_in <(in_states "$1" running runnable) "$2" "${3-}"; }

# as_nobody COMMAND...: runs it as an ordinary user. Its program must be within that user's reach.
as_nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }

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

# The native engine takes perf samples with the rights of the trace engine.
need_perf_events() {
    local said refusal
    said=$("$WALLPROF" --engine trace -n 2 --format folded -p $$ 2>&1 >/dev/null) || :
    refusal=$(grep -Em1 'trace engine (may not|needs)|has no trace engine' <<<"$said") || return 0
    skip "$refusal"
}

# share_folder: moves to a folder that every user can use, with ./wallprof in it.
share_folder() {
    SHARED_FOLDER=$(mktemp -d /tmp/wallprof-test.XXXXXX)
    chmod 777 "$SHARED_FOLDER"
    cd "$SHARED_FOLDER" || return
    cp "$WALLPROF" wallprof
}

teardown() {
    common_teardown
    [ -z "${SHARED_FOLDER-}" ] || rm -rf "$SHARED_FOLDER"
}
