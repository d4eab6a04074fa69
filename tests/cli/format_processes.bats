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
