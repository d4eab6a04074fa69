# Shared by the command-line tests. Each test runs in an empty folder of its own, and whatever it
# starts through these functions is ended afterwards.
#
# The shell drops the status of a command in an argument, a pipeline or a condition. So `fail` and
# `wallprof` also write each failure to a file, which teardown reads.
# shellcheck disable=SC2034 # the variables are for the tests

bats_require_minimum_version 1.8.0

TESTS=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
DATA=$TESTS/data

common_setup() {
    cd "$BATS_TEST_TMPDIR" || return
    : >.deferred
    # Bats 1.8 hangs for the whole timeout if a test ends before its timer, $!, is asleep.
    [ -z "$!" ] || within 5 is_in_state "$!" S || :
    unset DEBUGINFOD_URLS NO_COLOR COLUMNS
    [ -z "${GO-}" ] || PATH=$PATH:${GO%/*}
    # The report of a child process would otherwise go unseen.
    export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}log_path=$BATS_TEST_TMPDIR/.failures
}

common_teardown() {
    local commands i failures
    mapfile -t commands <"$BATS_TEST_TMPDIR/.deferred"
    for ((i = ${#commands[@]} - 1; i >= 0; i--)); do
        eval "${commands[i]}"
    done
    failures=("$BATS_TEST_TMPDIR"/.failures*)
    [ -e "${failures[0]}" ] || return 0
    cat "${failures[@]}"
    return 1
}

# A file that needs more defines its own setup, which calls the common one, and uses `defer`.
setup() { common_setup; }
teardown() { common_teardown; }

# defer COMMAND...: has teardown run it. The last one given runs first.
defer() { echo "${*@Q}" >>"$BATS_TEST_TMPDIR/.deferred"; }

# fail MESSAGE: fails the test, even from a subshell or a condition.
fail() {
    echo "$*" >>"$BATS_TEST_TMPDIR/.failures"
    return 1
}

# is_crash STATUS: of SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV or SIGSYS, or the one that
# .ci/run gives to the sanitizers.
is_crash() { [[ $1 == @(99|13[2-69]|159) ]]; }

# checked COMMAND...: runs a program that must succeed. Under `run`, which checks the status itself,
# it must only not crash.
checked() {
    local result=0
    "$@" || result=$?
    if is_crash "$result" || [[ $result != 0 && " ${FUNCNAME[*]} " != *' run '* ]]; then
        fail "exit status $result: $*" || :
    fi
    return "$result"
}

# Tests call this, and use $WALLPROF only to hand the program to another.
wallprof() { checked "$WALLPROF" "$@"; }

has_asan() { grep -q __asan_init "$WALLPROF"; }

need_samples() { [ -d "${WALLPROF_SAMPLES-}" ] || skip "WALLPROF_SAMPLES names no folder"; }
need_command() { command -v "$1" >/dev/null || skip "$1 is not installed"; }
need_root() { [ "$(id -u)" = 0 ] || skip "needs root"; }
need_x86_64() { [ "$HOSTTYPE" = x86_64 ] || skip "needs x86-64"; }

# These start no process, so that polling them takes little CPU from other tests.

# read_stat PID N: sets REPLY to field N of /proc/PID/stat, from 3 on, or to nothing.
read_stat() {
    local stat='' fields
    read -r -d '' stat 2>/dev/null <"/proc/$1/stat" || :
    read -ra fields <<<"${stat##*) }"
    REPLY=${fields[$2 - 3]-}
}

# read_number FILE KEY: sets REPLY to the number on the line "KEY: NUMBER", or to nothing.
read_number() {
    local text='' pattern=$'\n'"$2:[[:space:]]*([0-9]+)"
    read -r -d '' text 2>/dev/null <"$1" || :
    REPLY=
    [[ ! $text =~ $pattern ]] || REPLY=${BASH_REMATCH[1]}
}

state_of() { read_stat "$1" 3 && echo "$REPLY"; }
is_in_state() { read_stat "$1" 3 && [ "$REPLY" = "$2" ]; }
has_ended() { read_stat "$1" 3 && [[ $REPLY == @(|Z) ]]; }

# end_later PID: has teardown end a process that the test started.
end_later() { read_stat "$1" 22 && defer end_process "$1" "$REPLY"; }

# end_process PID BIRTH: kills it; the birth time keeps a reused pid safe. A child that has crashed
# fails the test, unless assert_exit has seen that.
end_process() {
    local result=0
    read_stat "$1" 22
    [[ -z $2 || $REPLY != "$2" ]] || kill -KILL "$1" 2>/dev/null || :
    wait "$1" 2>/dev/null || result=$?
    [[ " ${EXITS_SEEN-} " == *" $1 "* ]] || ! is_crash "$result" ||
        fail "process $1 ended with status $result: $(cat messages 2>/dev/null)"
}

# background COMMAND...: starts it, and sets $PID.
background() {
    "$@" 3>&- &
    PID=$!
    end_later "$PID"
}

# assert_exit PID STATUS: waits for a child, which must exit so.
assert_exit() {
    local result=0
    wait "$1" || result=$?
    EXITS_SEEN+=" $1"
    [ "$result" = "$2" ] || fail "exit status $result, not $2: $(cat messages 2>/dev/null)"
}

# within SECONDS COMMAND...: waits so long at most for it to succeed.
within() {
    local began=$SECONDS never=$BATS_RUN_TMPDIR/never -
    [ -p "$never" ] || mkfifo "$never"
    set +T # bats traces each command of a function, which would take most of the time here
    until "${@:2}"; do
        ((SECONDS - began < $1)) || return
        read -r -t "0.0$((SECONDS - began < 3 ? 2 : 8))" <>"$never" || : # a sleep
    done
}

eventually() { within 30 "$@" || fail "still false after 30 s: $*"; }

# made_once COMMAND...: prints the path of a folder that the command has filled. It runs in that
# folder, and only for the first test of the whole run that asks.
made_once() {
    local sum folder
    sum=$(md5sum <<<"$*")
    folder=${TEST_CACHE:-$BATS_RUN_TMPDIR}/${sum:0:12}
    [ -e "$folder.done" ] || (
        flock 9
        [ -e "$folder.done" ] || { mkdir -p "$folder" && cd "$folder" && "$@" && : >"$folder.done"; }
    ) 9>"$folder.lock" >&2 || return
    echo "$folder"
}

# build_target SOURCE [FLAG...]: compiles tests/targets/SOURCE, and prints the path.
build_target() {
    local compiler=${CC:-cc} folder
    [[ $1 != *.cc ]] || compiler=${CXX:-c++}
    # shellcheck disable=SC2086 # CC may hold arguments
    folder=$(made_once $compiler -D_GNU_SOURCE -O2 -g -fno-optimize-sibling-calls -pthread \
        -o "${1%.*}" "$TESTS/targets/$1" "${@:2}") || return
    echo "$folder/${1%.*}"
}

# start_target COMMAND...: starts a program that prints "ready", waits for that, and sets $TARGET.
# Its output goes to target.out.
start_target() {
    : >target.out
    background "$@" >>target.out
    TARGET=$PID
    within 90 has_started
    is_ready || fail "the target did not start: $*: $(<target.out)"
}

is_ready() { [[ $'\n'$(<target.out) == *$'\n'ready* ]]; }
has_started() { is_ready || [ ! -e "/proc/$TARGET" ]; }

# is_free PID: it lives, and none of its threads is traced or stopped.
is_free() {
    # A thread may end meanwhile.
    { grep -hsE '^(State|TracerPid):' "/proc/$1"/task/*/status || :; } |
        awk '/^State:.[RSD]/ { lives = 1 } /^(TracerPid:.[1-9]|State:.[Tt])/ { held = 1 }
            END { exit held || !lives }'
}

tracer_of() { read_number "/proc/$1/status" TracerPid && echo "$REPLY"; }
is_traced() { read_number "/proc/$1/status" TracerPid && ((REPLY > 0)); }

tid_of() { grep -lx "$1" "/proc/$TARGET"/task/*/comm | cut -d/ -f5; }
allowed_cpu() { taskset -cp $$ | sed 's/.*[ ,-]//'; }

# has_reached PID FILE KEY COUNT: that counter has reached the count, or the process has ended.
has_reached() { has_ended "$1" || { read_number "/proc/$1/$2" "$3" && ((REPLY >= $4)); }; }
switches_of() { read_number "/proc/$1/status" voluntary_ctxt_switches && echo "$REPLY"; }
has_switched() { has_reached "$1" status voluntary_ctxt_switches "$2"; }
writes_of() { read_number "/proc/$1/io" syscw && echo "$REPLY"; }
has_written() { has_reached "$1" io syscw "$2"; }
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

# finish_recording STATUS: waits for $PROFILER, which must exit so.
finish_recording() { assert_exit "$PROFILER" "$1"; }

# Prints the messages of a short trace. They say what the trace engine lacks here.
trace_probe() { cat "$(made_once probe_trace_engine "$WALLPROF")/messages"; }
probe_trace_engine() { "$1" --engine trace -n 2 --format folded -p $$ >/dev/null 2>messages || :; }

# The native engine takes perf samples with the rights of the trace engine.
need_perf_events() {
    local refusal
    refusal=$(trace_probe | grep -E 'trace engine (may not|needs)|has no trace engine') || return 0
    skip "${refusal%%$'\n'*}"
}

# as_nobody COMMAND...: runs it as an ordinary user. Its program must be within that user's reach.
as_nobody() { checked setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }

# share_folder: moves to a folder that every user can use, with ./wallprof in it.
share_folder() {
    local folder
    folder=$(mktemp -d /tmp/wallprof-test.XXXXXX)
    defer rm -rf "$folder"
    chmod 777 "$folder"
    cd "$folder" || return
    cp "$WALLPROF" wallprof
}

# state_share THREAD STATE: the percentage that --info gives for out.data.
state_share() {
    wallprof -i out.data -m "$1" --info | awk -v state="$2" '
        $NF == "name" { for (i = 1; i <= NF; i++) if ($i == state) column = i; next }
        column { print $column + 0; exit }'
}

# A filter for folded stacks, where a test is about functions and the machine may be busy.
without_runnable() { sed 's/;\[runnable: waiting for a CPU\]//'; }

# Empty text is what a broken command leaves, so only assert_empty accepts it.
assert_empty() { [ -z "$1" ] || fail "expected nothing, got: ${1:0:4000}"; }

# assert_has TEXT PART and assert_lacks TEXT PART
assert_has() { [[ -n $2 && $1 == *"$2"* ]] || fail "expected '$2' in: ${1:0:4000}"; }
assert_lacks() { [[ -n $1 && $1 != *"$2"* ]] || fail "expected text without '$2', got: ${1:0:4000}"; }

# assert_equal TEXT EXPECTED
assert_equal() {
    [ -n "$2" ] || fail "the expected text is empty; if it is meant to be, use assert_empty" || return
    [ "$1" = "$2" ] || fail "expected '${2:0:4000}', got '${1:0:4000}'"
}

# assert_no_line REGEX FILE: the file has lines, and none matches.
assert_no_line() {
    local text
    text=$(<"$2")
    [ -n "$text" ] || fail "$2 is empty" || return
    ! grep -E -- "$1" <<<"$text" || fail "a line of $2 matches '$1'"
}

# assert_between VALUE LOW HIGH
assert_between() {
    awk 'BEGIN {
        for (i = 1; i <= 3; i++) if (ARGV[i] !~ /^ *[-+]?[0-9.]+(e[-+]?[0-9]+)?$/) exit 1
        exit !(ARGV[1] + 0 >= ARGV[2] + 0 && ARGV[1] + 0 <= ARGV[3] + 0)
    }' "$1" "$2" "$3" || fail "expected $2 to $3, got '$1'"
}
