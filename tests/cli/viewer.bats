#!/usr/bin/env bats
# The viewer on a real terminal: tmux.

load helpers

setup() {
    common_setup
    need_command tmux
    unset PREFIX REDIRECT SOCKET
    new_socket
    CEPH=$DATA/gdbpmp/ceph-osd.data
    mkdir spare
    export LC_ALL=C.UTF-8 TMPDIR=$PWD/spare
}

# A socket in the folder of the test would have too long a path.
new_socket() {
    end_server
    SOCKET=$(mktemp -u /tmp/wallprof-tmux.XXXXXX)
}

# A viewer whose end `ended` has not seen must still be running.
end_server() {
    [ -n "${SOCKET:-}" ] || return 0
    [ ! -s status ] || fail "the viewer ended with status $(<status)" || :
    # The leak check at its exit would report a SIGKILL as a failure, and the SIGCONT of a hang-up
    # can make that check hang. So the viewer ends first.
    if [ -n "${VIEWER-}" ] && ! has_ended "$VIEWER"; then
        kill -CONT "$VIEWER" || :
        kill -TERM "$VIEWER" || :
        within 10 has_ended "$VIEWER" || :
    fi
    mux kill-server 2>/dev/null || :
    rm -f "$SOCKET"
    SOCKET=
}

mux() { tmux -u -S "$SOCKET" -f /dev/null "$@" 3>&-; }
keys() { mux send-keys "$@"; }
screen() { mux capture-pane -p "$@"; }
shows() { screen | grep -qF -- "$1"; }
see() { eventually shows "$1" || fail "$(screen)"; }
flags() { mux display -p '#{alternate_on}#{mouse_any_flag}#{keypad_cursor_flag}#{cursor_flag}'; }
flags_are() { [ "$(flags)" = "$1" ]; }
modes() { stty -g -F "$(mux display -p '#{pane_tty}')"; }

# launch ARG...: runs wallprof from a shell with job control, and sets $VIEWER. The shell has no
# line editor and mends no modes, so what wallprof leaves behind stays to be seen.
launch() {
    {
        echo 'echo $$ >pid'
        printf '%q ' exec "$WALLPROF" "$@"
        echo "${REDIRECT:-}"
    } >launcher
    rm -f pid status
    mux new-session -d -x 80 -y 24 -c "$PWD" 'ulimit -c 0; exec sh -i'
    MODES=$(modes)
    keys "${PREFIX:-} bash launcher; echo \$? >status" Enter
    eventually test -s pid || end_server
    VIEWER=$(<pid)
    end_later "$VIEWER"
    defer end_server
}

# ended STATUS: it has exited so, and the terminal is as it was.
ended() {
    eventually test -s status
    assert_equal "$(<status)" "$1"
    rm status
    eventually flags_are 0001
    assert_equal "$(modes)" "$MODES"
}

# A $PREFIX for hang_up: a shell that outlives the terminal, to write down the status. The
# hang-up's SIGCONT can make ASan's leak check hang, so that is off.
# shellcheck disable=SC2016 # that shell expands them
OUTLIVE='sh -c '\''trap : HUP; LSAN_OPTIONS=detect_leaks=0 "$@"; echo $? >last-status'\'' -'

# hang_up: takes the terminal away, upon which the viewer must exit with 0.
hang_up() {
    mux kill-server
    eventually test -s last-status
    assert_equal "$(<last-status)" 0
    rm -f last-status status
}

# mouse BUTTON COLUMN ROW [m]: as xterm reports it, counting from 1.
mouse() { keys -l "$(printf '\033[<%d;%d;%d%s' "$1" "$2" "$3" "${4:-M}")"; }

record_live() {
    need_command gdb
    start_target "$(build_target periodic.c)"
    launch -p "$TARGET" --live -o live.data "$@"
    see LIVE
    see "Total"
}

samples_shown() { screen | sed -n '2s/.* \([0-9]*\) samples.*/\1/p'; }
more_samples_than() { [ "$(samples_shown)" -gt "$1" ]; }

@test "A shows the source of a recorded function, at any size" {
    start_target "$(build_target line_shares.c)"
    wallprof -p "$TARGET" --engine native -n 60 --quiet -o run.data
    kill "$TARGET"
    launch -i run.data
    see "A source"
    keys / serve Enter A
    see "static void serve"
    see "% waiting"
    mux resize-window -x 120 -y 30
    see "sleep_until(start + 300); /* 60% */"
    keys u
    see "A source"
    keys q
    ended 0
}

@test "one key leads to the end of the busy thread's hot path in a gdbpmp file" {
    launch -i "$CEPH"
    see "no states in this file"
    assert_has "$(screen | sed -n 4p)" bstore_kv_sync
    see tp_osd_tp
    keys e
    see fdatasync
    assert_equal "$(flags)" 1110
    keys q
    ended 0
}

@test "arrows, pages, search, full names and help" {
    launch -i "$CEPH"
    see "q quit"
    keys End
    see " osd_srv_heartbt: thread"
    keys Home Down Down Down Down
    see " BlueStore::_kv_sync_thread()"
    keys / do_op Enter
    see " PrimaryLogPG::do_op(boost::intrusive_ptr<OpRequest>&)"
    keys '?' NPage NPage
    see "Moving"
    keys Escape
    see "q quit"
}

@test "signals end it with the terminal restored" {
    for signal in INT TERM HUP; do
        launch -i "$CEPH"
        see "q quit"
        kill "-$signal" "$VIEWER"
        ended 0
        new_socket
    done
}

@test "a crash restores the terminal" {
    launch -i "$CEPH"
    see "q quit"
    kill -ABRT "$VIEWER"
    ended 134
}

@test "Ctrl-Z gives the terminal back, and fg takes it again" {
    launch -i "$CEPH"
    see "q quit"
    keys C-z
    ended 148
    keys fg Enter
    see "q quit"
    assert_equal "$(flags)" 1110
    keys 4
    see "[4 Flame]"
}

@test "it ends when its terminal goes" {
    PREFIX=$OUTLIVE launch -i "$CEPH"
    see "q quit"
    hang_up
}

@test "a SIGHUP that comes while it ends does not kill it" {
    launch -i "$CEPH"
    see "q quit"
    # shellcheck disable=SC2016 # the inner shell expands it
    sh -c 'while kill -HUP "$0"; do :; done' "$VIEWER" 2>/dev/null
    ended 0
}

@test "it follows a resize, down to one cell and back" {
    launch -i "$CEPH"
    see "q quit"
    mux resize-window -x 30 -y 2
    see "bstore_kv_sync"
    mux resize-window -x 1 -y 1
    keys 2 3 4 5 7 1 e
    mux resize-window -x 160 -y 50
    see "/ search"
    see fdatasync
}

@test "NO_COLOR leaves out colours, and LC_ALL=C all but ASCII" {
    launch -i "$CEPH"
    see "q quit"
    screen -e | grep -qE $'\033\\[3[0-7]m'
    keys q
    ended 0
    new_socket
    PREFIX='NO_COLOR=1 LC_ALL=C' launch -i "$CEPH"
    for pane in "1 Tree" "3 Functions" "4 Flame" "7 Why"; do
        see "q quit"
        keys "${pane:0:1}"
        see "[$pane]"
        assert_no_line $'\033\\[([0-9;]*;)?[34][0-8](;[0-9;]*)?m' <(screen -e)
        LC_ALL=C assert_no_line '[^ -~]' <(screen)
    done
    keys q
    ended 0
}

@test "wide characters keep their columns, and control bytes are spelled out" {
    printf 'main;%s 2\nmain;evil\a\b\x0e\xc2\x9b2J 1\n' "$(printf '語%.0s' {1..60})" >in
    launch -i in
    see 'evil\x07\x08\x0e\xc2\x9b2J'
    see "語語…"
    assert_between "$(screen | grep 語 | wc -L)" 79 80
}

@test "with an unusable TERM it prints the tree" {
    for term in dumb no-such-terminal ""; do
        PREFIX="TERM=$term" launch -i "$CEPH" -m bstore_kv_final
        ended 0
        assert_has "$(screen -S -)" "Thread: 30 (bstore_kv_final)"
        new_socket
    done
}

@test "keys come from the terminal when the profile comes on stdin" {
    REDIRECT="<'$CEPH'" launch -i -
    see bstore_kv_sync
    keys q
    ended 0
}

@test "the mouse selects, scrolls, and works the tabs and the key bar" {
    launch -i "$CEPH"
    see "q quit"
    mouse 0 40 8
    see " BlueStore::_kv_sync_thread()"
    mouse 64 40 8
    see ">100.0%        ██████████   ▾ clone3"
    mouse 0 38 1
    see "[4 Flame]"
    mouse 0 77 24
    ended 0
}

@test "the view is exported as it is shown, and no file is replaced unasked" {
    echo precious >old.folded
    launch -i "$CEPH"
    see "q quit"
    keys . w out.folded Enter
    see "Saved this view"
    assert_equal "$(<out.folded)" \
        "$(wallprof -i "$CEPH" -m bstore_kv_sync --group --short-names --format folded)"
    keys w old.folded Enter Enter
    see "Nothing was saved"
    assert_equal "$(<old.folded)" precious
    keys w out.png Enter
    see "Saved in gdbpmp's format, despite its name"
    keys w no/folder.svg Enter
    see "No such file"
}

@test "--diff shows changes in sign and colour" {
    printf 'main;parse 800\nmain;reply 200\n' >before
    printf 'main;parse 150\nmain;reply 350\n' >after
    launch -i after --diff before
    see "+50.0  20.0%  70.0%"
    see "-50.0  80.0%  30.0%"
    screen -e | grep -qE $'\033\\[31m\\+50.0'
}

@test "--diff calls no thread new that a filter has only emptied" {
    sed 's/\[2,67,0,670000\],\[3,25,0,250000\]/[3,92,0,920000]/' "$DATA/format/runnable.json" >before.json
    launch -i "$DATA/format/runnable.json" --diff before.json --focus runnable
    see "+67.0"
    assert_lacks "$(screen)" "sync  new"
}

@test "--live grows, and quitting detaches and saves" {
    record_live -n 1000000
    eventually more_samples_than "$(samples_shown)"
    keys q
    ended 0
    is_free "$TARGET"
    assert_has "$(wallprof -i live.data)" main
}

@test "--live says that an idle master's workers are left out" {
    start_target bash -c 'tail --pid $$ -f /dev/null & echo ready; exec sleep 600'
    launch -p "$TARGET" --live -o live.data
    see LIVE
    keys 7
    see "But 1 child process was left out"
}

@test "--live stays open when the recording ends" {
    need_command gdb
    start_target "$(build_target periodic.c)"
    launch -p "$TARGET" --live -n 5 -o live.data
    see ENDED
    is_free "$TARGET"
    keys q
    ended 0
}

@test "a recorded cycle is pointed out, and H goes round it" {
    need_command gdb
    start_target "$(build_target periodic.c)"
    wallprof -p "$TARGET" -n 20 -o stuck.data --quiet
    launch -i stuck.data
    see "DEADLOCK: press 6"
    keys 6
    see "waits for"
    keys H
    see "was the holder for 100% of that wait"
    new_socket
    launch -i stuck.data --locks
    see "[6 Locks]"
}

cursor_is_on() { screen | grep -q "^>.*$1"; }

# Starts workers that wait for a file lock, which process $HOLDER has.
start_behind_file_lock() {
    exec 7>state.lock
    flock 7
    background sleep 100
    HOLDER=$PID
    exec 7>&-
    start_target "$(build_target incidents.c)" flock state.lock
    eventually grep -q -- "-> FLOCK .* $TARGET " /proc/locks
}

@test "--live --why opens on the findings, and Enter goes to the evidence and u back" {
    start_behind_file_lock
    launch -p "$TARGET" --engine native --live --why --duration 600 -o live.data
    see "[7 Why]"
    see "held by sleep (pid $HOLDER)"
    keys / update_state Enter Enter
    see "[1 Tree]"
    eventually cursor_is_on update_state
    keys u
    see "[7 Why]"
    keys q
    ended 0
}

@test "Locks has a file lock, and H goes to the process that holds it" {
    start_behind_file_lock
    wallprof -p "$TARGET,$HOLDER" --engine native --duration 1 -o run.data --quiet
    launch -i run.data --locks
    see "[6 Locks]"
    keys / state.lock Enter
    see "100.0%  sleep (pid $HOLDER)"
    keys H
    see "sleep (pid $HOLDER) was the holder"
    cursor_is_on "sleep $HOLDER"
}

@test "the timeline shows the clock, and what a process is blocked on, without colour or UTF-8" {
    start_behind_file_lock
    wallprof -p "$TARGET" --engine native --duration 1 -o run.data --quiet
    PREFIX="NO_COLOR=1 LC_ALL=C" launch -i run.data
    see "q quit"
    keys 5 / state.lock Enter
    see "x blocked"
    see ". idle"
    see "file lock /"
    cursor_is_on 'worker.*xxxxxxxxxx'
    screen | sed -n 3p | grep -qE '\|[0-9]{2}:[0-9]{2}:[0-9]{2}'
    LC_ALL=C assert_no_line '[^ -~]' <(screen)
}

switches() { cat "/proc/$1"/task/*/status | awk '/^voluntary/ { sum += $2 } END { print sum }'; }
more_switches_than() { [ "$(switches "$1")" -gt "$2" ]; }

@test "--live goes on, and can be ended, while the terminal takes no output" {
    record_live -n 1000000 --quiet
    keys C-s 4 3 C-l
    local gdb
    gdb=$(awk '/^TracerPid/ { print $2 }' "/proc/$TARGET/status")
    eventually more_switches_than "$gdb" $(($(switches "$gdb") + 50))
    assert_lacks "$(screen)" "[3 Functions]"
    kill -TERM "$VIEWER"
    eventually test -s live.data
    is_free "$TARGET"
    ended 0
}

# record_unsaved [ARG...]: a recording without -o, in the viewer. Sets $SAVED to its default path.
record_unsaved() {
    start_target "$(build_target periodic.c)"
    launch -p "$TARGET" "$@"
    see "Total"
    SAVED=wallprof-$TARGET.data
}

# holds_recording FILE: it has all the threads' stacks, and no backup is left.
holds_recording() {
    assert_has "$(wallprof -i "$1" --format folded)" ";main;"
    assert_empty "$(ls -A spare)"
}

@test "quitting a recording offers to save all of it" {
    record_unsaved -n 5 --ignore main
    keys q
    see "Save the recording? (Y/n)"
    keys Escape
    see "q quit"
    keys q q y
    see "Save to: $SAVED"
    keys Enter
    ended 0
    see "saved in $SAVED"
    holds_recording "$SAVED"
    is_free "$TARGET"
}

@test "a recording that is saved under a misleading name gets a notice" {
    record_unsaved -n 5
    keys q y C-u out.csv Enter
    ended 0
    see "out.csv will be in gdbpmp's format"
}

@test "quitting a live recording saves it without asking" {
    record_unsaved --live --duration 600
    keys q
    ended 0
    see "saved in $SAVED"
    holds_recording "$SAVED"
}

@test "a recording is discarded only on request" {
    record_unsaved -n 5
    keys q n
    ended 0
    assert_empty "$(find . -name 'wallprof-*')"
}

@test "a bad path for a recording keeps the viewer open, and no file is replaced unasked" {
    echo precious >old.json
    record_unsaved -n 5
    keys q Enter C-u no/folder.data Enter
    see "No such file"
    keys q Enter C-u old.json Enter Enter
    see "Nothing was saved"
    assert_equal "$(<old.json)" precious
    keys q Enter C-u old.json Enter y Enter
    ended 0
    assert_has "$(<old.json)" wallprof-profile
    holds_recording old.json
}

@test "a signal that ends the viewer saves the recording, beside an older one" {
    for signal in INT USR1 ABRT; do
        record_unsaved -n 5
        echo older >"$SAVED"
        kill -s "$signal" "$VIEWER"
        ended 0
        holds_recording "wallprof-$TARGET-2.data"
        assert_equal "$(<"$SAVED")" older
        is_free "$TARGET"
        new_socket
    done
}

@test "a signal that ends the live viewer saves the recording" {
    for signal in ALRM RTMIN SEGV; do
        record_unsaved --live --duration 600
        kill -s "$signal" "$VIEWER"
        ended 0
        holds_recording "$SAVED"
        is_free "$TARGET"
        new_socket
    done
}

@test "a hang-up saves the recording: in the viewer, live, or before the viewer" {
    PREFIX=$OUTLIVE
    for how in -n5 --live; do
        record_unsaved "$how" --duration 600
        hang_up
        holds_recording "$SAVED"
        is_free "$TARGET"
        new_socket
    done
    launch -p "$TARGET" --duration 600
    rm "$SAVED"
    eventually has_counted_samples
    hang_up
    holds_recording "$SAVED"
}

has_counted_samples() { screen | grep -q ' [1-9][0-9]* rounds, '; }

@test "a recording through --via is offered too" {
    mkdir host
    ln -s "$WALLPROF" host/wallprof
    record_unsaved -n 5 --via "env PATH=$PWD/host:$PATH"
    keys q Enter Enter
    ended 0
    holds_recording "$SAVED"
}
