#!/usr/bin/env bats
# wallprof -- COMMAND

load recording

# run_in_group ARG...: starts wallprof as a shell's job would be, and sets $PROFILER and $TARGET.
run_in_group() {
    rm -f finish target.out
    set -m
    background env --default-signal "$WALLPROF" -s 0.005 "$@" >target.out 2>messages
    set +m
    PROFILER=$PID
    eventually grep -q '^ready' target.out
    TARGET=$(awk '/^ready/ { print $2 }' target.out)
    end_later "$TARGET"
}

@test "follows a command through exec, and exits with its status" {
    for engine in $ENGINES; do
        # shellcheck disable=SC2016 # for the inner shell
        run_in_group --engine "$engine" -o out.data -- sh -c 'exec "$0" wait' "$(build_target inheritance.c)"
        await_samples
        touch finish
        finish_recording 5
        [ "$(samples_in out.data inheritance await_finish)" -gt 0 ]
        assert_has "$(wallprof -i out.data --info)" "inheritance wait"
        assert_lacks "$(wallprof -i out.data --format folded)" command_start
    done
}

@test "the command keeps its stdin and stdout, and the report comes after its output" {
    run -0 --separate-stderr wallprof --no-children -n 1 --format folded -- sh -c 'sleep 1; cat' <<<hello
    assert_equal "${lines[0]}" hello
    assert_has "${lines[1]}" "sh;"
}

@test "its arguments are its own" {
    run -0 --separate-stderr wallprof -o out.data -- printf '[%s]' --max_depth -p 'a b' -- ''
    assert_equal "$output" "[--max_depth][-p][a b][--][]"
}

@test "it inherits what wallprof inherited" {
    local program
    program=$(build_target inheritance.c)
    ulimit -Sn 200
    for how in --default-signal --ignore-signal=PIPE,CHLD,INT,HUP --block-signal=USR1,TERM; do
        env "$how" "$program" >plain <&-
        env "$how" "$WALLPROF" --engine "${ENGINES##* }" -o out.data -- "$program" >profiled <&-
        diff plain profiled
    done
}

@test "a very short command gives its status, and leaves no older profile in place" {
    for engine in $ENGINES; do
        echo old >out.data
        run -0 wallprof --engine "$engine" -o out.data -- true
        run -1 grep -qx old out.data
        run -42 wallprof --engine "$engine" -o out.data -- sh -c 'exit 42'
        run -137 wallprof --engine "$engine" -o out.data -- sh -c 'kill -9 $$'
    done
}

@test "after -n it saves, lets go, and waits" {
    run_in_group -n 2 -o out.data -- "$(build_target inheritance.c)" wait
    eventually grep -q 'waiting for' messages
    [ -s out.data ]
    is_free "$TARGET"
    touch finish
    finish_recording 5
}

@test "a signal reaches the command once, whether it went to the group or to wallprof" {
    for engine in $ENGINES; do
        run_in_group --engine "$engine" -o out.data -- "$(build_target inheritance.c)" wait
        await_samples
        kill -INT -- "-$PROFILER"
        eventually grep -q 'waiting for' messages
        # They are handed on in order, so after this one a second SIGINT would have come too.
        kill -TERM "$PROFILER"
        eventually has_lines 2 signalled target.out
        touch finish
        finish_recording 5
        assert_has "$(<target.out)" "INT 1 TERM 1"
    done
}

has_lines() { [ "$(grep -c "$2" "$3")" -ge "$1" ]; }

@test "Ctrl-Z stops both, and fg continues both" {
    for engine in $ENGINES; do
        run_in_group --engine "$engine" -o out.data -- "$(build_target inheritance.c)" wait
        await_samples
        kill -TSTP -- "-$PROFILER"
        eventually is_stopped "$PROFILER"
        eventually is_stopped "$TARGET"
        kill -CONT -- "-$PROFILER"
        await_samples
        touch finish
        eventually has_ended "$PROFILER"
        finish_recording 5
    done
}

@test "an ordinary user can" {
    need_root
    share_folder
    for engine in $ENGINES; do
        run -3 as_nobody ./wallprof --engine "$engine" --no-children -n 1 -o out.data -- sh -c 'sleep 1; exit 3'
        assert_has "$output" "1 sample of 1 thread"
    done
}

@test "a command that cannot start is a clear error" {
    run -1 wallprof -o out.data -- no-such-command
    assert_has "$output" "cannot run no-such-command: No such file"
    echo '#!/no/such/shell' >script
    run -1 wallprof -o out.data -- ./script
    assert_has "$output" "Permission denied"
    chmod +x script
    run -1 wallprof -o out.data -- ./script
    assert_has "$output" "its interpreter or dynamic loader is missing"
    [ ! -e out.data ]
}

@test "nothing is started if it could not be recorded" {
    run -1 wallprof -o no/such/folder -- touch ran
    run -1 wallprof -g /no/such/gdb -- touch ran
    run -2 wallprof -p 1 -- touch ran
    run -2 wallprof --gcore -- touch ran
    run -2 wallprof touch ran
    [ ! -e ran ]
}
