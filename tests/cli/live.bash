# Runs --live in tmux, for tests that are not about the viewer itself.

# The socket's path is relative, since the whole one would be too long.
live_tmux() { LC_ALL=C.UTF-8 tmux -S live.socket -f /dev/null "$@" 3>&-; }

# live ARG...: starts it. Its exit status goes to the file "status".
live() {
    need_command tmux
    # shellcheck disable=SC2016 # the inner shell expands them
    live_tmux new-session -d -x 100 -c "$PWD" sh -c '"$@"; echo $? >status' - "$WALLPROF" --live "$@"
    end_later "$(live_tmux display-message -p '#{pid}')"
}

# live_shows REGEX
live_shows() { live_tmux capture-pane -p | grep -q -- "$1"; }

quit_live() {
    live_tmux send-keys q
    eventually test -s status
    assert_equal "$(<status)" 0
}
