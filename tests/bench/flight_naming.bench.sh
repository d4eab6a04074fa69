#!/bin/bash
# What naming the windows of --every from ceph-osd-dbg costs, beside an ordinary naming of one.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

windows=$(sized 8 4)
seconds=${WINDOW_SECONDS:-10}

have_ceph || exit 0
id=$(readelf -n "$(command -v ceph-osd)" | awk '/Build ID/ { print $3 }')
[ -f "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" ] ||
    ! skipped "ceph-osd-dbg is not installed" || exit 0

# cpu_of PID: the seconds that it and its ended children have run.
cpu_of() { sed 's/.*) //' "/proc/$1/stat" | awk -v hz="$(getconf CLK_TCK)" '{ print ($12 + $13 + $14 + $15) / hz }'; }

# megabytes PID KEY: from its status; 0 once it has ended.
megabytes() { { cat "/proc/$1/status" 2>/dev/null || :; } | awk -v key="$2:" '$1 == key { n = $2 } END { print n / 1024 }'; }

find_reader() {
    WRITER=$(pgrep -P "$PROFILER") && READER=$(pgrep -P "$WRITER" -x debug-reader)
}

# await_window N: sets PEAK to the most that a child of the reader has allocated meanwhile.
await_window() {
    local child deadline=$((SECONDS + 300))
    echo 0 >peaks
    until (($(wc -l <finished) >= $1)); do
        ((SECONDS < deadline))
        for child in $(<"/proc/$READER/task/$READER/children"); do megabytes "$child" RssAnon; done >>peaks
        sleep 0.05
    done
    PEAK=$(sort -g peaks | tail -1)
}

start_ceph_cluster 26989 100G
start_client rados -c ceph.conf -p bench bench 1000 write -b 4096 -t 16 --no-cleanup
: >finished
# shellcheck disable=SC2016 # it is for the command's shell
start_client "$WALLPROF" -p "$OSD" --every "$seconds" --quiet -o '%s.data' --exec 'echo "$1" >>finished'
PROFILER=$!
within 30 find_reader

echo "Windows of $seconds s of a loaded ceph-osd"
spent=0 costs=() peaks=()
for ((window = 1; window <= windows; window++)); do
    await_window "$window"
    total=$(cpu_of "$READER")
    costs+=("$(calc "$total - $spent")") peaks+=("$PEAK") spent=$total
    printf '  window %d: %.2f s, %.0f MB at the peak\n' "$window" "${costs[-1]}" "$PEAK"
done
held=$(megabytes "$READER" RssAnon)
stop_clients

last=$(tail -1 finished)
timed "$WALLPROF" -i "$last" --debug-dir /usr/lib/debug -o again.data
later=$(median "${costs[@]:1}")
figure "an ordinary naming of one window: processor time" "$CPU" s
figure "  its peak memory" "$PEAK" MB
figure "the first window, against that time" "$(calc "100 * ${costs[0]} / $CPU")" % "under 150" 'x < 150'
figure "a later window, against the first" "$(calc "100 * $later / ${costs[0]}")" % "under 20" 'x < 20'
figure "memory held between windows, against that peak" "$(calc "100 * $held / $PEAK")" % "under 15" 'x < 15'
figure "samples with a line of ceph-osd" "$(share "$last" '[.]cc:[0-9]' --lines)" % "at least 80" 'x >= 80'
for file in "$last" again.data; do "$WALLPROF" -i "$file" --lines --format folded | sort >"$file.folded"; done
figure "stacks that the ordinary naming changes" "$(comm -23 "$last.folded" again.data.folded | wc -l)" "" none 'x == 0'
