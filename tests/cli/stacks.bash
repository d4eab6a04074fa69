# For tests that look at whole stacks.

# shellcheck source=recording.bash
source "$(dirname "${BASH_SOURCE[0]}")/recording.bash"

need_native() { [[ $ENGINES == *native* ]] || skip "the native engine is not built here"; }

# start_built SOURCE 'FLAG...' [ARG...]
start_built() {
    local program flags
    read -ra flags <<<"$2"
    program=$(build_target "$1" "${flags[@]}")
    start_target "$program" "${@:3}"
}

# threads_in STATES COUNT: that many of $TARGET's threads are in one of these states.
threads_in() { [ "$(cat "/proc/$TARGET"/task/*/status | grep -c "^State:.[$1]")" = "$2" ]; }

# sample ENGINE [OPTION...]: records $TARGET into out.data, and the messages into "messages".
sample() {
    rm -f out.data out.json
    wallprof -p "$TARGET" --engine "$1" -n 5 -s 0.002 -o out.data "${@:2}" 2>messages ||
        fail "wallprof failed: $(<messages)" || return
    [[ -s out.data || -s out.json ]] || fail "wallprof saved nothing: $(<messages)"
}

# stacks_of THREAD [OPTION...]: its stacks in out.data, without its name or the counts.
stacks_of() {
    wallprof -i out.data --format folded "${@:2}" | awk -v start="$1;" 'index($0, start) == 1 {
        sub(/(;\[runnable: waiting for a CPU\])? [^ ]*$/, ""); print substr($0, length(start) + 1) }'
}

# assert_stacks THREAD REGEX [OPTION...]: it has samples, and the stack of each matches. Leaves the
# stacks in $STACKS.
assert_stacks() {
    local odd
    STACKS=$(stacks_of "$1" "${@:3}")
    [ -n "$STACKS" ] || fail "no samples of $1" || return
    odd=$(grep -Ev -- "$2" <<<"$STACKS") || { (($? == 1)) && return 0; }
    fail "a stack of $1 does not match '$2': ${odd:0:2000}"
}

# assert_whole THREAD REGEX: likewise, and none is marked as cut.
assert_whole() { assert_stacks "$1" "$2" && assert_lacks "$STACKS" '[stack cut]'; }
