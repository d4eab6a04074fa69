#!/usr/bin/env bats
# --via

load remote_host

start_sshd() {
    own_network
    [ -x /usr/sbin/sshd ] || skip "sshd is not installed"
    mkdir -p /run/sshd
    ssh-keygen -q -t ed25519 -N '' -f host_key
    ssh-keygen -q -t ed25519 -N '' -f user_key
    echo "[127.0.0.1]:2222 $(<host_key.pub)" >known_hosts
    background "${NET[@]}" /usr/sbin/sshd -D -e -f /dev/null -h "$PWD/host_key" \
        -o ListenAddress=127.0.0.1:2222 -o AuthorizedKeysFile="$PWD/user_key.pub" \
        -o StrictModes=no -o UsePAM=yes -o PidFile=none 2>sshd.log
    eventually grep -q listening sshd.log
    SSH="${NET[*]} ssh -F /dev/null -p 2222 -i user_key -o IdentityAgent=none -o BatchMode=yes"
    SSH+=" -o UserKnownHostsFile=known_hosts 127.0.0.1"
}

children_of() { xargs <"/proc/$1/task/$1/children"; }

@test "over ssh, arguments arrive intact, and the profile and the core come back" {
    start_sshd
    make_remote_host "$WALLPROF" gdb
    start periodic.c
    # shellcheck disable=SC2016 # no shell may expand it
    run -0 wallprof --via "$SSH $VIA" -p "$TARGET" -n 4 -o out.data --gcore \
        -m 'left,a b;$(: >ran)'\''"\,'$'\n'
    assert_has "$output" "4 samples of 1 thread"
    assert_equal "$(samples_in out.data left lock_both)" 4
    assert_equal "$(samples_in "core.$TARGET" periodic lock_both)" 2
    assert_equal "$(stat -c %a "core.$TARGET")" 600
    remote_host_is_clean
}

@test "over ssh, a broken link leaves the target running, and says so" {
    start_sshd
    make_remote_host "$WALLPROF" gdb
    start periodic.c
    record_in_background --via "exec $SSH $VIA" -n 100000 -o out.data
    eventually is_traced "$TARGET"
    kill -KILL "$(children_of "$PROFILER")"
    finish_recording 1
    assert_has "$(<messages)" "broke; the target runs on"
    eventually is_free "$TARGET"
    eventually remote_host_is_clean
}

@test "over ssh, gdbserver does where there is no wallprof" {
    need_command gdbserver
    start_sshd
    make_remote_host gdbserver
    start periodic.c
    run -0 wallprof --via "$SSH $VIA" -p "$TARGET" -n 2 -o out.data
    assert_has "$output" "using gdbserver"
    assert_equal "$(samples_in out.data left lock_both --off-cpu)" 2
    is_free "$TARGET"
}

@test "into other namespaces, with the pid as it is there, and a bundle comes back" {
    need_root
    unshare -p -f --mount-proc true || skip "cannot make namespaces"
    make_remote_host "$WALLPROF" gdb
    start_target unshare -p -f --kill-child --mount-proc "$(build_target periodic.c)"
    run -0 wallprof --via "nsenter -t $(children_of "$TARGET") -p -m $VIA" -p 1 -n 3 --gcore \
        --bundle case.tar.gz
    assert_equal "$(samples_in case.tar.gz left lock_both)" 3
    assert_has "$(tar -tzf case.tar.gz)" core.1
    assert_equal "$(stat -c %a case.tar.gz)" 600
    remote_host_is_clean
}

@test "Ctrl-C ends the recording over there, and the samples come back" {
    make_remote_host "$WALLPROF" gdb
    start periodic.c
    set -m
    record_in_background --via "$VIA" -n 100000 -o out.data
    set +m
    eventually is_traced "$TARGET"
    kill -INT -- "-$PROFILER"
    finish_recording 0
    assert_has "$(<messages)" interrupted
    [ "$(samples_in out.data left)" -gt 0 ]
    is_free "$TARGET"
}

@test "a prefix may ask for a password, and the progress shows" {
    need_command script
    make_remote_host "$WALLPROF" gdb
    start periodic.c
    # shellcheck disable=SC2016 # for the script
    printf '#!/bin/sh\nread -r word </dev/tty && [ "$word" = sesame ] && exec "$@"\n' >login
    chmod +x login
    TERM=xterm run -0 script -qec \
        "$WALLPROF --via './login $VIA' -p $TARGET -n 3 -o out.data" /dev/null <<<sesame
    assert_has "$output" "Ctrl-C saves"
    assert_equal "$(samples_in out.data left)" 3
}

@test "a greeting does no harm, and a wallprof needs no shell beside it" {
    make_remote_host "$WALLPROF" gdb
    rm host/bin/sh
    start periodic.c
    run -0 wallprof --via "printf 'Welcome\nto node3'; $VIA" -p "$TARGET" -n 2 -o out.data
    assert_equal "$(samples_in out.data left)" 2
}

@test "a static wallprof sends a copy of itself, says so, and leaves nothing" {
    [ -n "${WALLPROF_STATIC-}" ] || skip "WALLPROF_STATIC is not set"
    make_remote_host
    start periodic.c
    run -0 "$WALLPROF_STATIC" --via "$VIA" -p "$TARGET" -n 3 -o out.data
    assert_has "$output" "temporary copy"
    assert_equal "$(samples_in out.data left lock_both)" 3
    remote_host_is_clean

    rm host/bin/uname
    printf '#!/bin/sh\necho s390x\n' >host/bin/uname
    chmod +x host/bin/uname
    run -1 "$WALLPROF_STATIC" --via "$VIA" -p "$TARGET"
    assert_has "$output" "that machine is s390x"
}

@test "no copy is sent without the tools for it, and a copy that does not fit says where" {
    [ -n "${WALLPROF_STATIC-}" ] || skip "WALLPROF_STATIC is not set"
    local tool
    for tool in uname mktemp chmod rm head wc; do
        make_remote_host
        rm "host/bin/$tool"
        run -1 "$WALLPROF_STATIC" --via "$VIA" -p 2147483647
        assert_has "$output" "sending a copy of this wallprof needs $tool there"
        assert_lacks "$output" "temporary copy"
        assert_lacks "$output" "use a static"
        remote_host_is_clean
    done

    make_remote_host
    run -1 "$WALLPROF_STATIC" --via "ulimit -f 8; $VIA" -p 2147483647
    assert_has "$output" "if $PWD/host/tmp is full, name another folder"
    remote_host_is_clean
}

@test "gdbserver sends no signal, and loses none" {
    need_command gdbserver
    make_remote_host gdbserver
    start storm.c
    run -0 wallprof --via "$VIA" -p "$TARGET" -n 10 -s 0.01 -o out.data
    touch finish
    wait "$TARGET"
    assert_has "$(<target.out)" "lost 0 twice 0"

    # This one takes SIGINT with sigwait, and would end.
    start many_threads.c
    run -0 wallprof --via "$VIA" -p "$TARGET" -n 3 -s 0.01 -o out.data
    assert_equal "$(ready_in out.data spinner spin)" 3
    is_free "$TARGET"
}

# bats test_tags=idle
@test "gdbserver lets go if wallprof is killed in a pause, or the link falls silent" {
    need_command gdbserver
    make_remote_host gdbserver
    start periodic.c
    for end in KILL STOP; do
        record_in_background --via "$VIA" -n 100000 -s 0 -o out.data
        eventually freeze_in_pause "$PROFILER"
        server=$(tracer_of "$TARGET")
        end_later "$server"
        kill "-$end" "$PROFILER"
        eventually is_free "$TARGET"
        eventually has_ended "$server"
        [ "$end" = STOP ] || finish_recording 137
    done
    kill -CONT "$PROFILER"
    finish_recording 1
    assert_has "$(<messages)" "the target runs on"
}

@test "what stands in the way is named" {
    make_remote_host
    run -1 wallprof --via false -p 1
    assert_has "$output" "'false' ended with status 1"
    run -1 wallprof --via '</dev/null env' -p 1
    assert_has "$output" "need -i"
    if readelf -l "$WALLPROF" | grep -q INTERP; then
        run -1 wallprof --via "$VIA" -p 1
        assert_has "$output" "neither wallprof nor gdbserver: this wallprof is not static"
    fi
    make_remote_host "$WALLPROF"
    run -1 wallprof --via "$VIA" -p 2147483647
    assert_has "$output" "no such process"
    run -2 wallprof --via "$VIA"
    run -2 wallprof --via '' -p 1
}

# fake_runtime STATUS FD TEXT: a prefix that refuses sh so, and notes each run in the file "runs".
fake_runtime() {
    printf '%s' "${3:+$3$'\n'}" >refusal
    : >runs
    cat >runtime <<END
#!/bin/sh
echo "\$1" >>runs
[ "\$1" = sh ] || exec $VIA "\$@"
cat refusal >&$2
exit $1
END
    chmod +x runtime
}

@test "a wallprof without a shell is reached, however the runtime refuses sh" {
    make_remote_host "$WALLPROF" gdb
    start periodic.c
    while read -r who code fd text; do
        fake_runtime "$code" "$fd" "$text"
        run -0 wallprof --via ./runtime -p "$TARGET" --engine "${ENGINES##* }" -n 2 -o "$who.data" </dev/null
        assert_equal "$(samples_in "$who.data" left)" 2
        assert_equal "$who: $(xargs <runs)" "$who: sh wallprof"
    done <<'END'
kubectl 1 2 error: Internal error occurred: exec: "sh": executable file not found in $PATH
crictl 1 2 FATA[0000] execing command in container failed: caused "exec: \"sh\": executable file not found in $PATH": unknown
docker 126 1 OCI runtime exec failed: exec failed: exec: "sh": executable file not found in $PATH: unknown
podman 127 2 Error: crun: executable file `sh` not found in $PATH: No such file or directory
old-crun 255 2 executable file not found in $PATH: No such file or directory
kata 1 2 error: Internal error occurred: the file sh was not found
german 127 2 env: „sh“: Datei oder Verzeichnis nicht gefunden
silent 1 2
END
}

@test "any other failure of the prefix is shown once, and nothing else is tried" {
    make_remote_host "$WALLPROF"
    while read -r code fd text; do
        fake_runtime "$code" "$fd" "$text"
        run -1 wallprof --via ./runtime -p "no-such-$$" -o out.data </dev/null
        assert_equal "$(grep -cF "$text" <<<"$output")" 1
        assert_has "$output" "ended with status $code"
        assert_equal "$text: $(xargs <runs)" "$text: sh"
    done <<'END'
1 2 Error from server (NotFound): pods "push-sh" not found
1 2 Error from server (Forbidden): User "dev" cannot create resource "pods/exec"
126 1 OCI runtime exec failed: exec failed: cannot exec in a stopped container: unknown
125 2 Error: no container with name or ID "app" found: no such container
255 2 root@node3: Permission denied (publickey).
127 2 /bin/sh: 1: kubectl: not found
1 2 cannot read enter.sh
END
}

@test "without a shell, the cause of a second failure is the one that is shown" {
    make_remote_host cat
    fake_runtime 1 2 'exec: "sh": not found'
    run -1 wallprof --via ./runtime -p "no-such-$$" -o out.data
    assert_has "$output" "leads to neither sh nor wallprof"
    printf '#!/bin/sh\necho wallprof-serves:999; exec cat >/dev/null\n' >host/bin/wallprof
    chmod +x host/bin/wallprof
    run -1 wallprof --via ./runtime -p "no-such-$$" -o out.data
    assert_has "$output" "too different a version"
}

@test "a prefix that asks for a password reaches a wallprof without a shell" {
    need_command script
    make_remote_host "$WALLPROF" gdb
    start periodic.c
    fake_runtime 1 2 'exec: "sh": not found'
    printf '#!/bin/sh\nread -r word </dev/tty && exec "$@"\n' >login
    chmod +x login
    run -0 script -qec "$WALLPROF --via './login ./runtime' -p $TARGET -n 2 -o out.data" /dev/null \
        <<<$'sesame\nsesame'
    assert_equal "$(samples_in out.data left)" 2
}

@test "a prefix that writes much to stderr is not held up, and all of it is shown" {
    need_command gdbserver
    start periodic.c
    # It writes once the recording is under way, and holds back the answers meanwhile.
    cat >noisy <<'END'
#!/bin/bash
"$@" | { read -r line; echo "$line"; read -r line; echo "$line"; dd bs=1 count=1 status=none; seq 40000 >&2; cat; }
END
    chmod +x noisy
    for tool in gdbserver "$WALLPROF"; do
        make_remote_host "$tool" gdb
        wallprof --via "./noisy $VIA" -p "$TARGET" -n 2 -o out.data 2>messages
        assert_equal "$(samples_in out.data left)" 2
        grep -q '40000$' messages
    done
}

@test "a refused password is not asked for again" {
    need_command script
    # shellcheck disable=SC2016 # for the script
    printf '#!/bin/sh\necho >>asked\nread -r word </dev/tty\necho "may not run $1" >&2\nexit 1\n' >login
    chmod +x login
    run -1 script -qec "$WALLPROF --via ./login -p 1 -o out.data" /dev/null <<<$'wrong\nwrong'
    assert_has "$output" "ended with status 1"
    assert_equal "$(wc -l <asked)" 1
}

@test "times cross the link in seconds, which an older wallprof knows" {
    make_remote_host "$WALLPROF" gdb
    start periodic.c
    run -0 wallprof --via "tee sent | $VIA" -p "$TARGET" -s 20ms --duration 0.005m -o out.data
    grep -qaF -- --sleep=0.020000000 sent
    grep -qaF -- --duration=0.300000000 sent
}

@test "-n 0 fetches just the core, from a wallprof and from a gdbserver" {
    need_command gdbserver
    start periodic.c
    make_remote_host gdbserver
    for _ in gdbserver wallprof; do
        run -0 --separate-stderr wallprof --via "$VIA" -p "$TARGET" --gcore -n 0
        assert_empty "$output"
        # shellcheck disable=SC2154 # set by run
        assert_lacks "$stderr" sample
        assert_equal "$(samples_in "core.$TARGET" periodic lock_both)" 2
        rm "core.$TARGET"
        is_free "$TARGET"
        make_remote_host "$WALLPROF" gdb
    done
    assert_has "$stderr" "fetched core.$TARGET"
    wallprof --via "$VIA" -p "$TARGET" --gcore -n 0 --bundle case.tar
    assert_has "$(tar -tf case.tar)" "core.$TARGET"
    remote_host_is_clean
}

@test "a wallprof over there that refuses the options is said to be older" {
    make_remote_host cat
    # It greets, and sends the status of wrong usage.
    printf 'wallprof-serves:1\nX\0\0\0\0012' >answer
    printf '#!/bin/sh\ncat "%s"; exec cat >/dev/null\n' "$PWD/answer" >host/bin/wallprof
    chmod +x host/bin/wallprof
    run -1 wallprof --via "$VIA" -p name --children -o out.data
    assert_has "$output" "is older than this one"
    assert_has "$output" "or give one pid"
}

@test "a gdbserver over there is not used for a name or for children" {
    need_command gdbserver
    make_remote_host gdbserver
    start periodic.c
    for selection in "$TARGET --children" "no-such-$$"; do
        # shellcheck disable=SC2086 # one word or two
        run -1 wallprof --via "$VIA" -p $selection -o out.data
        assert_has "$output" "its gdbserver takes only one process, by its pid"
    done
}
