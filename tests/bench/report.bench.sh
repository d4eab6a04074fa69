#!/bin/bash
# The full text report of the generated profile, beside gdbpmp's and at ten times the size.
# Parts: peer scale
# shellcheck source=tests/bench/common.bash
. "$(dirname "$0")/common.bash"

part_peer() {
    have_gdbpmp || return 0
    fastest "$(sized 2 1)" python3 -B "$GDBPMP" -i small.data -w 200
    cmp log ours.txt
    figure 'gdbpmp, 64,000 stacks: processor time' "$CPU" s
    figure 'gdbpmp, 64,000 stacks: memory' "$PEAK" MB
    figure 'faster than gdbpmp' "$(calc "$CPU / $our_cpu")" times 'at least 20' 'x >= 20'
    figure "share of gdbpmp's memory" "$(calc "100 * $our_peak / $PEAK")" % 'at most 50' 'x <= 50'
}

part_scale() {
    ./generate gdbpmp 10 >large.data
    fastest "$(sized 3 1)" "$WALLPROF" -i large.data -w 200
    figure '10 times the input: time' "$(calc "$CPU / $our_cpu")" times 'at most 12' 'x <= 12'
    figure '10 times the input: memory' "$(calc "$PEAK / $our_peak")" times 'at most 12' 'x <= 12'
}

# shellcheck disable=SC2086 # CC may hold arguments
${CC:-cc} -O2 -o generate "$BENCH_DIR/generate_profile.c"
./generate gdbpmp >small.data
fastest 3 "$WALLPROF" -i small.data -w 200
our_cpu=$CPU our_peak=$PEAK
mv log ours.txt
figure 'wallprof, 64,000 stacks: processor time' "$CPU" s
figure 'wallprof, 64,000 stacks: memory' "$PEAK" MB
run_parts peer scale
