#!/usr/bin/env bash
# The viewer on 64,000 stacks and about 500,000 nodes: the time to its first screen, the time that
# each key takes, and what ten times the input costs. Each figure is the median of three runs.
# Parts: keys why diff scaling
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

for tool in generate_profile time_keys; do
    # shellcheck disable=SC2086 # CC may hold arguments
    ${CC:-cc} -O2 -D_GNU_SOURCE -o "$tool" "$BENCH_DIR/$tool.c" -lutil
done
./generate_profile gdbpmp >small.data

# medians FILE KEYS...: a line "MILLISECONDS<tab>WHAT" for the first screen and for each key.
medians() {
    local run runs
    runs=$(sized 3 1)
    for ((run = 0; run < runs; run++)); do
        LC_ALL=C.UTF-8 ./time_keys "$WALLPROF" "$@" | nl -w1 || exit
    done | sort -k1,1n -k2,2n | awk -v runs="$runs" '(NR - 1) % runs == int(runs / 2)' | cut -f2-
}

# slowest KIND COUNT
slowest() {
    local time keys
    while IFS=$'\t' read -r time keys; do
        figure "$1: $keys" "$time" ms "at most 50" "x <= 50"
    done < <(sed 1d times.txt | cat -v | sort -rn | sed -n "1,$2p")
}

part_keys() {
    local browsing=(j e z u + G $'\002' g $'/no such name\n' $'/42\n' n N - ']' s s 2 e + G
        $'/no such name\n' 3 j '>' l $'j\n' 4 e u 1)
    local filters=(p p $'f42\n' r $'x1\n' r $'i_42\n' r) pane
    echo "The first screen, and the slowest keys of each kind"
    medians small.data "${browsing[@]}" >times.txt
    figure "first screen" "$(head -1 times.txt | cut -f1)" ms "at most 1000" "x <= 1000"
    slowest browsing 4
    for pane in 1 2 3 4; do
        medians small.data "$pane" "${filters[@]}" >times.txt
        slowest "filtering in pane $pane" 1
    done
}

# The findings are worked out once, and kept while no filter changes.
part_why() {
    medians small.data 7 j $'\n' u p s G 1 7 >times.txt
    figure "opening the Why pane" "$(sed -n 2p times.txt | cut -f1)" ms
    sed -i 2d times.txt
    slowest "after that" 1
}

# Two profiles of that size are beyond the goal.
part_diff() {
    printf '#!/bin/sh\nexec "%s" --diff small.data "$@"\n' "$WALLPROF" >diffing
    chmod +x diffing
    WALLPROF=./diffing medians small.data j e p $'f42\n' r 2 p 3 p 4 p >times.txt
    figure "with --diff: first screen" "$(head -1 times.txt | cut -f1)" ms
    figure "with --diff: slowest key" "$(sed 1d times.txt | sort -rn | sed -n 1p | cut -f1)" ms
}

part_scaling() {
    local small large
    echo "Ten times the input"
    ./generate_profile gdbpmp 10 >large.data
    small=$(medians small.data | cut -f1)
    large=$(medians large.data | cut -f1)
    figure "first screen" "$(calc "$large / $small")" times "at most 12" "x <= 12"
}

run_parts keys why diff scaling
