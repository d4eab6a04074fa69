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
