#!/bin/bash
# The full text report of the generated profile, beside gdbpmp's and at ten times the size.
# Costs are processor time, the least of several runs, which other load disturbs least.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
status=0

# measure RUNS COMMAND...: sets $seconds and $megabytes.
measure() {
    local runs=$1 run
    shift
    : >"$work/times"
    for ((run = 0; run < runs; run++)); do
        command time -a -o "$work/times" -f '%U %S %M' "$@" >"$work/report"
    done
    read -r seconds megabytes < <(awk '{ print $1 + $2, $3 / 1024 }' "$work/times" | sort -n)
}

# judge LABEL NUMERATOR DENOMINATOR 'least'|'most' LIMIT
judge() {
    awk -v label="$1" -v a="$2" -v b="$3" -v bound="$4" -v limit="$5" 'BEGIN {
        ok = bound == "least" ? a / b >= limit : a / b <= limit
        printf "%-36s %6.2f  (at %s %s)  %s\n", label, a / b, bound, limit, ok ? "ok" : "MISSED"
        exit !ok
    }' || status=1
}

show() { printf '%-36s %6.2f s %6.0f MB\n' "$1" "$seconds" "$megabytes"; }

# shellcheck disable=SC2086 # CC may hold arguments
${CC:-cc} -O2 -o "$work/generate" "$here/generate_profile.c"
"$work/generate" gdbpmp >"$work/small.data"
"$work/generate" gdbpmp 10 >"$work/large.data"

measure 3 "$WALLPROF" -i "$work/large.data" -w 200
show 'wallprof, 640,000 stacks'
large_seconds=$seconds large_megabytes=$megabytes

measure 3 "$WALLPROF" -i "$work/small.data" -w 200
show 'wallprof, 64,000 stacks'
our_seconds=$seconds our_megabytes=$megabytes
mv "$work/report" "$work/ours"
judge 'time for 10 times the input' "$large_seconds" "$our_seconds" most 12
judge 'memory for 10 times the input' "$large_megabytes" "$our_megabytes" most 12

if [ -z "${GDBPMP:-}" ]; then
    echo 'skipped the comparison: set GDBPMP to the path of gdbpmp.py'
    exit "$status"
fi
[ ! -d "$GDBPMP" ] || GDBPMP=$GDBPMP/gdbpmp.py
measure 2 python3 -B "$GDBPMP" -i "$work/small.data" -w 200
show 'gdbpmp, 64,000 stacks'
cmp "$work/ours" "$work/report" || status=1
judge 'times faster than gdbpmp' "$seconds" "$our_seconds" least 20
judge "share of gdbpmp's memory" "$our_megabytes" "$megabytes" most 0.5
exit "$status"
