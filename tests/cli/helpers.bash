# Shared by the command-line tests. Each test runs in an empty folder of its own, and whatever it
# starts through these functions is ended afterwards.
# shellcheck disable=SC2034 # the variables are for the tests

bats_require_minimum_version 1.5.0

TESTS=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
DATA=$TESTS/data
SHARED=$TESTS/../../shared

common_setup() {
    cd "$BATS_TEST_TMPDIR" || return
    : >.started
    unset DEBUGINFOD_URLS NO_COLOR COLUMNS
    [ -z "${GO-}" ] || PATH=$PATH:$(dirname "$GO")
}

common_teardown() {
    local pid birth
    while read -r pid birth; do
        # The birth time keeps a reused pid safe.
        if [ "$(birth_of "$pid")" = "$birth" ]; then
            kill -KILL "$pid" 2>/dev/null || :
            wait "$pid" 2>/dev/null || :
        fi
    done <"$BATS_TEST_TMPDIR/.started"
}

# A file that needs more defines its own two, and calls the common ones.
setup() { common_setup; }
teardown() { common_teardown; }

fail() {
    echo "$*" >&2
    return 1
}

need_shared() { [ -d "$SHARED/samples" ] || skip "../shared is absent"; }
need_command() { command -v "$1" >/dev/null || skip "$1 is not installed"; }
need_root() { [ "$(id -u)" = 0 ] || skip "needs root"; }

# stat_field PID N: field N of /proc/PID/stat, from 3 on.
stat_field() {
    local stat fields
    { stat=$(<"/proc/$1/stat"); } 2>/dev/null || return 0
    read -ra fields <<<"${stat##*) }"
    echo "${fields[$2 - 3]}"
}

birth_of() { stat_field "$1" 22; }
state_of() { stat_field "$1" 3; }

# end_later PID: has teardown end a process that the test started.
end_later() {
    local birth
    birth=$(birth_of "$1")
    [ -z "$birth" ] || echo "$1 $birth" >>"$BATS_TEST_TMPDIR/.started"
}

# background COMMAND...: starts it, and sets $PID.
background() {
    "$@" 3>&- &
    PID=$!
    end_later "$PID"
}

# eventually COMMAND...: waits up to 30 seconds for it to succeed.
eventually() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || fail "still false after 30 s: $*" || return
        sleep 0.02
    done
}

# build_target SOURCE [FLAG...]: compiles tests/targets/SOURCE, once a run, and prints the path.
build_target() {
    local source=$1 compiler=${CC:-cc} folder
    shift
    [[ $source != *.cc ]] || compiler=${CXX:-c++}
    folder=$BATS_RUN_TMPDIR/targets/$(echo "$compiler $source $*" | cksum | cut -d' ' -f1)
    if [ ! -x "$folder/${source%.*}" ]; then
        mkdir -p "$folder"
        # shellcheck disable=SC2086 # CC may hold arguments
        $compiler -D_GNU_SOURCE -O2 -g -fno-optimize-sibling-calls -pthread \
            -o "$folder/${source%.*}" "$TESTS/targets/$source" "$@" >&2 || return
    fi
    echo "$folder/${source%.*}"
}

# start_target COMMAND...: starts a program that prints "ready", waits for that, and sets $TARGET.
# Its output goes to target.out.
start_target() {
    : >target.out
    background "$@" >>target.out
    TARGET=$PID
    eventually grep -q '^ready' target.out
}

# is_free PID: it lives, and none of its threads is traced or stopped.
is_free() {
    local status
    status=$(cat "/proc/$1"/task/*/status 2>/dev/null) || : # a thread may end meanwhile
    grep -q '^State:.[RSD]' <<<"$status" &&
        ! grep -Eq '^(TracerPid:.[1-9]|State:.[Tt])' <<<"$status"
}

tracer_of() { awk '/^TracerPid/ { print $2 }' "/proc/$1/status"; }
is_traced() { [ "$(tracer_of "$1")" != 0 ]; }
has_ended() { [[ $(state_of "$1") == @(|Z) ]]; }

tid_of() { grep -lx "$1" "/proc/$TARGET"/task/*/comm | cut -d/ -f5; }
allowed_cpu() { taskset -cp $$ | sed 's/.*[ ,-]//'; }
switches_of() { awk '/^voluntary_ctxt/ { print $2 }' "/proc/$1/status"; }
has_switched() { has_ended "$1" || [ "$(switches_of "$1")" -ge "$2" ]; }
writes_of() { awk '/^syscw/ { print $2 }' "/proc/$1/io"; }
has_written() { has_ended "$1" || [ "$(writes_of "$1")" -ge "$2" ]; }
has_begun() { has_ended "$PROFILER" || is_traced "$TARGET"; }

# gdb gets no command while its target is idle, though the rounds go on.
is_in_idle_rounds() {
    local writes switches
    writes=$(writes_of "$1") switches=$(switches_of "$1")
    sleep 0.5
    ! grep -qs '^State:.[RDTt]' "/proc/$TARGET"/task/*/status &&
        [ "$(writes_of "$1")" = "$writes" ] && has_switched "$1" $((switches + 3))
}

has_sampled() { has_written "$1" "$2" || { ((SECONDS > $3)) && is_in_idle_rounds "$1"; }; }

# await_samples: waits until $PROFILER has taken some more of $TARGET. It sleeps between samples,
# but also for each byte from gdb. So there its commands are counted: up to one for each thread and
# a few more in a round.
await_samples() {
    local threads=("/proc/$TARGET"/task/*)
    eventually has_switched "$PROFILER" $(($(switches_of "$PROFILER") + 30))
    if pgrep -P "$PROFILER" -x gdb-guardian >/dev/null; then
        eventually has_begun
        eventually has_sampled "$PROFILER" $(($(writes_of "$PROFILER") + ${#threads[@]} + 20)) \
            $((SECONDS + 1))
    fi
    ! has_ended "$PROFILER" || fail "the recording has ended: $(cat messages 2>&1)"
}

# state_share THREAD STATE: the percentage that --info gives for out.data.
state_share() {
    "$WALLPROF" -i out.data -m "$1" --info | awk -v state="$2" '
        $NF == "name" { for (i = 1; i <= NF; i++) if ($i == state) column = i; next }
        column { print $column + 0; exit }'
}

# A filter for folded stacks, where a test is about functions and the machine may be busy.
without_runnable() { sed 's/;\[runnable: waiting for a CPU\]//'; }

# assert_has TEXT PART and assert_lacks TEXT PART
assert_has() { [[ $1 == *"$2"* ]] || fail "expected '$2' in: ${1:0:4000}"; }
assert_lacks() { [[ $1 != *"$2"* ]] || fail "did not expect '$2' in: ${1:0:4000}"; }
assert_equal() { [ "$1" = "$2" ] || fail "expected '${2:0:4000}', got '${1:0:4000}'"; }

# assert_between VALUE LOW HIGH
assert_between() {
    awk -v value="$1" -v low="$2" -v high="$3" \
        'BEGIN { exit !(value != "" && value >= low && value <= high) }' ||
        fail "expected $2 to $3, got '$1'"
}
