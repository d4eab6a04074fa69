#!/usr/bin/env bats
# The JSON's table of processes, at and past its limit.

load helpers

# profile_of FIRST LAST THREADS: a profile with these pids in its table.
profile_of() {
    echo '{"format":"wallprof-profile","version":1,"traits":{"threads":true},"processes":['
    seq -s , -f '{"pid":%.0f,"parent":1}' "$1" "$2"
    echo '],"frames":[{"name":"f"}],"stacks":[[0,1]],"activities":[{"stack":1}],"threads":['"$3"']}'
}

@test "as many processes as can be read are saved, even with no thread" {
    profile_of 1 1000000 '' >full.json
    wallprof -i full.json -o saved.json 2>messages
    assert_empty "$(<messages)"
    assert_equal "$(grep -c '"parent"' saved.json)" 1000000
}

@test "past the limit, the processes without a thread are left out, and every thread is kept" {
    profile_of 1 500001 '{"name":"t","pid":7,"runs":[[1,1]]}' >one.json
    profile_of 500002 1000001 '{"name":"t","pid":500007,"runs":[[1,1]]}' >two.json
    wallprof -i one.json -i two.json -o saved.json 2>messages
    assert_has "$(<messages)" "the processes without a thread were left out"
    assert_equal "$(wallprof -i saved.json --format json | jq -c '[.processes[].pid, .threads[].pid]')" \
        "[7,500007,7,500007]"
}

@test "titles, CPU time and shared locks are saved, in JSON and in the default file" {
    cat >in.json <<'END'
{"format":"wallprof-profile","version":1,"traits":{"threads":true},
"processes":[{"titles":[{"text":"db: idle","time":1},{"text":"db: busy","time":3}],
              "pid":7,"name":"db","title":"db: busy","retitled":true,"cpu_time":5},
             {"titles":[{"text":"of no process"}]}],
"frames":[{"name":"f"}],"stacks":[[0,1]],"activities":[{"stack":1,"lock":1,"shared":true}],
"threads":[{"pid":7,"runs":[[1,1]]}]}
END
    wallprof -i in.json -o saved.data
    wallprof -i saved.data -o out.json
    assert_equal "$(jq -c '.processes[] | [.retitled, .cpu_time, .titles[][]]' out.json)" \
        '[true,5,"db: busy",3,"db: idle",1]'
    assert_equal "$(jq .activities[0].shared out.json)" true
}

@test "past the limit on titles, a file is refused and a merge is saved without command lines" {
    titled() {
        echo '{"format":"wallprof-profile","version":1,"traits":{"threads":true},'
        echo '"processes":[{"pid":'"$1"',"name":"p","title":"p -x","titles":['
        seq -s , -f '{"time":%.0f}' "$2"
        echo ']}],"activities":[{}],"threads":[{"pid":'"$1"',"runs":[[1,1]]}]}'
    }
    titled 1 1000001 >over.json
    run wallprof -i over.json --info
    assert_has "$output" "limit of 1000000 titles"
    titled 1 500001 >one.json
    titled 2 500001 >two.json
    wallprof -i one.json -i two.json -o saved.json 2>messages
    assert_has "$(<messages)" "the command lines of processes were left out"
    assert_equal "$(jq -c '[.processes[] | .name, .title]' saved.json)" '["p",null,"p",null]'
}
