#!/usr/bin/env bats
# pprof and speedscope, checked with the real tool and the published schema.

load helpers

V1=$DATA/format/version-1.data

need_go() { [ -n "${GO:-}" ] || skip "GO is not set"; }

# pprof FILE OPTION...: the report, with blanks squeezed.
pprof() {
    "$GO" tool pprof -symbolize=none "${@:2}" "$1" >report || return
    tr -s ' ' <report
}

@test "pprof has samples, wall time, labels, inline frames and mappings" {
    need_go
    wallprof -i "$V1" -o out.pb.gz
    gzip -t out.pb.gz
    run -0 pprof out.pb.gz -raw
    assert_has "$output" "samples/count wall/nanoseconds"
    assert_has "$output" " 30 300000000: "
    assert_has "$output" "state:[disk] syscall:[fsync] thread:[writer-1] tid:[4313]"
    assert_has "$output" "0x555500002200 M=1 add sum.h:3"
    assert_has "$output" "shop::Cart::total(int) const cart.cc:20"
    assert_has "$output" "0x555500001000/0x555500009000/0x1000 /usr/bin/shop 0123456789abcdef"
    assert_has "$output" "Time: 2023-11-1"
    assert_has "$output" "1 stack was cut"

    run -0 pprof out.pb.gz -top -tagfocus state=running
    assert_has "$output" "Type: wall"
    assert_has "$output" "300ms 15.00% add (inline)"
    run -0 pprof out.pb.gz -top
    assert_has "$output" 'caf\xe9'
}

@test "pprof keeps the totals of a profile without times, and the shares of fractions" {
    need_go
    wallprof -i "$DATA/gdbpmp/ceph-osd.data" -o osd.pb.gz
    run -0 pprof osd.pb.gz -top
    assert_has "$output" "of 5900 total"
    printf 'main;a 0.5\nmain;b 1.5\n' | wallprof -i - -o fractions.pb.gz
    run -0 pprof fractions.pb.gz -top
    assert_has "$output" " 15 75.00% b"
    assert_has "$output" "multiplied by 10"
}

@test "speedscope has a profile for each thread, in time order" {
    need_command jq
    wallprof -i "$V1" -o out.speedscope.json
    # shellcheck disable=SC2016 # the variable is jq's
    run -0 jq -r '.shared.frames as $frames | .profiles[] | "\(.name) \(.unit) \(.endValue)",
        ([.samples, .weights] | transpose[] | "\($frames[.[0][-1]].name) \(.[1])")' \
        out.speedscope.json
    assert_equal "$output" 'shop (tid 4312) microseconds 1000000
add 200000
poll 700000
add 100000
writer-1 (tid 4313) microseconds 1000000
fsync 400000
poll 500000
poll 100000'
}

@test "speedscope is valid against its schema" {
    need_samples
    jsonschema --version >/dev/null 2>&1 || skip "jsonschema is not installed"
    local schema=$WALLPROF_SAMPLES/public/speedscope/file-format-schema.json
    printf 'a\377"\\;b 0.5\n 2\n' >odd.folded
    for input in "$V1" "$DATA/gdbpmp/ceph-osd.data" odd.folded; do
        wallprof -i "$input" -o out.speedscope.json
        jsonschema -i out.speedscope.json "$schema"
    done
    sed -i 's/"none"/"ells"/' out.speedscope.json
    run -1 jsonschema -i out.speedscope.json "$schema"
}
