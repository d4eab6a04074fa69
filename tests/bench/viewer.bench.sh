#!/usr/bin/env bash
# The viewer on 64,000 stacks and about 500,000 nodes: the time to its first screen, the time that
# each key takes, and what ten times the input costs. Each figure is the median of RUNS runs.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
wallprof=${WALLPROF:-$here/../../build/wallprof}
runs=${RUNS:-3}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export LC_ALL=C.UTF-8

for tool in generate_profile time_keys; do
    # shellcheck disable=SC2086 # CC may hold arguments
    ${CC:-cc} -O2 -D_GNU_SOURCE -o "$work/$tool" "$here/$tool.c" -lutil
done

# medians FILE KEYS...: a line "MILLISECONDS<tab>WHAT" for the first screen and for each key.
medians() {
    local run
    for ((run = 0; run < runs; run++)); do
        "$work/time_keys" "$wallprof" "$@" | nl -w1
    done | sort -k1,1n -k2,2n | awk -v runs="$runs" '(NR - 1) % runs == int(runs / 2)' | cut -f2-
}

# verdict WHAT VALUE LIMIT UNIT
verdict() {
    awk -v what="$1" -v value="$2" -v limit="$3" -v unit="$4" 'BEGIN {
        printf "%-34s %7.1f %-2s  at most %-4s %s\n", what, value, unit, limit,
            value <= limit ? "ok" : "MISSED"
    }'
}

browsing=(j e z u + G $'\002' g $'/no such name\n' $'/42\n' n N - ']' s s 2 e + G $'/no such name\n'
    3 j '>' l $'j\n' 4 e u 1)
filtering=(p p $'f42\n' r $'x1\n' r)

"$work/generate_profile" gdbpmp >"$work/small.data"
medians "$work/small.data" "${browsing[@]}" "${filtering[@]}" >"$work/small.txt"
first=$(head -1 "$work/small.txt" | cut -f1)
verdict "first screen" "$first" 1000 ms

# slowest TITLE FIRST_LINE COUNT
slowest() {
    sed -n "$2,$(($2 + $3 - 1))p" "$work/small.txt" | cat -v | sort -rn | sed -n 1,4p |
        while IFS=$'\t' read -r time keys; do
            verdict "$1: $keys" "$time" 50 ms
        done
}
slowest "slowest keys" 2 "${#browsing[@]}"
slowest "slowest filters" $((2 + ${#browsing[@]})) "${#filtering[@]}"

"$work/generate_profile" gdbpmp 10 >"$work/large.data"
large=$(medians "$work/large.data" | cut -f1)
verdict "first screen, ten times the input" "$(awk "BEGIN { print $large / $first }")" 12 x
