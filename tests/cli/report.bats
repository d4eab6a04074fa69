#!/usr/bin/env bats
# The text reports.

load helpers

# matches_gdbpmp FOLDER: each NAME.FLAGS.txt is what gdbpmp printed for NAME.data with those flags.
matches_gdbpmp() {
    local expected name flags count=0
    for expected in "$1"/*.txt; do
        name=$(basename "$expected" .txt)
        IFS=- read -ra flags <<<"${name#*.}"
        wallprof -i "$1/${name%%.*}.data" "${flags[@]/#/-}" >report.txt
        cmp report.txt "$expected"
        count=$((count + 1))
    done
    [ "$count" -ge 9 ]
}

# Leaves only the names, run together.
names_only() { sed -E 's/^[| ]*(\+ [0-9.]+% )?//' | tr -d ' \n'; }

@test "the tree is gdbpmp's, byte for byte" {
    matches_gdbpmp "$DATA/gdbpmp"
}

@test "the tree is gdbpmp's for all shared samples" {
    need_samples
    matches_gdbpmp "$WALLPROF_SAMPLES/gdbpmp"
}

@test "no width loses a name" {
    wallprof -i "$DATA/gdbpmp/ceph-osd.data" -w 0 >whole.txt
    wallprof -i "$DATA/gdbpmp/ceph-osd.data" | cmp - whole.txt
    for width in 1 12 25 40 60; do
        wallprof -i "$DATA/gdbpmp/ceph-osd.data" -w "$width" >narrow.txt
        cmp <(names_only <narrow.txt) <(names_only <whole.txt)
        wallprof -i "$DATA/gdbpmp/ceph-osd.data" -w "$width" -r >cut.txt
        assert_equal "$(wc -l <cut.txt)" "$(wc -l <whole.txt)"
        assert_no_line '% (\.\.\.)?$' cut.txt
    done
}

@test "control bytes in names are escaped in every report" {
    printf 'main;evil\b\302\2332J\a 3\n' >evil.folded
    for format in text flat stacks; do
        run -0 wallprof -i evil.folded --format "$format"
        assert_has "$output" 'evil\x08\xc2\x9b2J\x07'
    done
}

@test "a stack of 10,000 frames is reported whole" {
    { seq -s ';' -f 'f%g' 10000 | tr -d '\n' && echo ' 1'; } >deep.folded
    assert_equal "$(wallprof -i deep.folded -w 80 | tail -n 1 | tr -d ' ')" '+100.00%f10000'
    assert_equal "$(wallprof -i deep.folded -v | tail -n 1 | tr -d ' ')" '+100.00%f1'
}

@test "flat counts recursion once" {
    printf 'main;f;g;f 3\nmain;g 1\n' >in.folded
    run -0 wallprof -i in.folded --format flat
    assert_equal "$(tr -s ' ' <<<"${lines[2]}")" ' 75.00% 3 75.00% 3 f'
    assert_equal "$(tr -s ' ' <<<"${lines[3]}")" ' 25.00% 1 100.00% 4 g'
}

@test "stacks are counted over all threads, commonest first, and none is lost" {
    wallprof -i "$DATA/gdbpmp/ceph-osd.data" --format stacks >stacks.txt
    assert_equal "$(awk '{ sum += $1 } END { print sum }' stacks.txt)" 5900
    awk '{ print $1 }' stacks.txt | sort -c -rn
    assert_has "$(head -n 1 stacks.txt)" '    700 __futex_abstimed_wait_common64,'
}

@test "--info lists the threads and says what the file lacks" {
    run -0 wallprof -i "$DATA/gdbpmp/redis.data" --info
    assert_has "$output" 'Threads:  5'
    assert_has "$output" '100  bio_aof_fsync'
    assert_has "$output" 'Lacks:    thread states'
}
