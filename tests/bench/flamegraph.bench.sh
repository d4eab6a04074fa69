#!/bin/bash
# From 64,000 folded stacks (70 MB) to a flame graph, against flamegraph.pl.
#
#   FLAMEGRAPH=PATH   flamegraph.pl, or its folder
FLAMEGRAPH=${FLAMEGRAPH:+$(realpath "$FLAMEGRAPH")}
[ ! -d "$FLAMEGRAPH" ] || FLAMEGRAPH=$FLAMEGRAPH/flamegraph.pl
# shellcheck source=tests/bench/common.bash
. "$(dirname "$0")/common.bash"

# typical RUNS COMMAND...: sets ELAPSED to the median of the runs, and PEAK.
typical() {
    local run times=()
    for ((run = 0; run < $1; run++)); do
        timed "${@:2}"
        times+=("$ELAPSED")
    done
    ELAPSED=$(median "${times[@]}")
}

# shellcheck disable=SC2086 # CC may hold arguments
${CC:-cc} -O2 -o generate "$BENCH_DIR/generate_profile.c"
./generate folded >big.folded
echo "$(wc -l <big.folded) folded stacks, $(($(wc -c <big.folded) / 1000000)) MB, to SVG on stdout"

typical "$(sized 7 3)" "$WALLPROF" -i big.folded --format svg
our_time=$ELAPSED our_peak=$PEAK
figure "wallprof: time" "$our_time" s
figure "wallprof: memory" "$our_peak" MB

if [ -f "$FLAMEGRAPH" ]; then
    typical "$(sized 3 1)" perl "$FLAMEGRAPH" big.folded
    figure "flamegraph.pl: time" "$ELAPSED" s
    figure "flamegraph.pl: memory" "$PEAK" MB
    figure "faster than flamegraph.pl" "$(calc "$ELAPSED / $our_time")" times "at least 15" 'x >= 15'
    figure "share of its memory" "$(calc "100 * $our_peak / $PEAK")" % "under a third" 'x < 100 / 3'
else
    skipped "flamegraph.pl; set FLAMEGRAPH to compare with it"
fi
