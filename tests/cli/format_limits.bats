#!/usr/bin/env bats
# Input past a limit is refused by name, within 1 GB of memory.
# bats file_tags=slow

load helpers

HEADER='{"format":"wallprof-profile","version":1,"modules":[],'
TABLES='"frames":[{}],"stacks":[[0,1]],"activities":[{"stack":1},{}],'

# ASan reserves terabytes of addresses, so it cannot run under a cap.
capped() (
    has_asan || ulimit -v 1000000
    exec "$WALLPROF" -i "$1" --format folded
)

# refused LIMIT [FILE]
refused() {
    run -1 capped "${2:--}"
    assert_has "$output" "past wallprof's limit of $1"
}

# endless HEAD PIECE: see tests/targets/endless.c.
endless() {
    "$(build_target endless.c)" "$@" 3>&-
}

@test "endless frames without names are refused" {
    refused "500000 distinct backtraces" < <(endless '' $'#0  0x1@ in ?? ()\n')
}

@test "endless names are refused" {
    refused "2000000 distinct names" < <(endless '' $'a@;b@;c@;d@;e@;f@;g@;h@ 1\n')
}

@test "endless stacks of few functions are refused" {
    refused "8000000 nodes" < <(endless '' $'a~;b^;c;d;e;f;g;h;i;j;k;l;m;n;o;p;q;r 1\n')
}

@test "endless threads are refused" {
    refused "1000000 threads" < <(endless '' $'Thread 1 (LWP @):\n#0  f ()\n')
    refused "1000000 threads" < <(endless "$HEADER$TABLES"'"traits":{},"threads":[' '{},')
}

@test "endless runs are refused" {
    local head=$HEADER$TABLES'"traits":{"times":true},"threads":[{"runs":['
    refused "512 MiB of memory" < <(endless "$head" '[1,1,1,1],')
}

@test "endless tables are refused" {
    refused "8000000 entries" < <(endless "$HEADER"'"frames":[],"stacks":[],"activities":[' '{},')
    refused "1000 notes" < <(endless "$HEADER"'"notes":[' '"@",')
}

@test "endless long names are refused" {
    refused "512 MiB of memory" < <(endless '' "a;@$(printf '%033000d' 0) 1"$'\n')
}

@test "endless JSON with its keys reordered is refused, with a cure" {
    refused "256 MiB for JSON whose top-level keys are reordered" \
        < <(endless '{"activities":[' "\"$(printf '%01000d' 0)\",")
    assert_has "$output" "jq without -S"
}

@test "gzip that expands too far is refused, and its contents are not" {
    endless '' "a;$(printf '%060000d' 0) 1"$'\n' | head -n 1200 | gzip >bomb
    refused "400 to 1 for the expansion of gzip" bomb
    run -0 capped - < <(gzip -d <bomb)
    assert_equal "${output##* }" 1200
}

@test "a file that is too big is refused unread" {
    truncate -s 65G huge || skip "the file system has no sparse files"
    refused "64 GiB of input" huge
}

@test "endless bytes with no stack are refused" {
    refused "256 MiB without a stack" /dev/zero
    assert_has "$output" "save it to a file"
    refused "" /dev/urandom
    assert_has "$output" "without a stack"
}

@test "endless lines with no stack are refused, whatever they look like, and gzipped too" {
    refused "4000000 lines without a stack" < <(yes | gzip -1)
    for line in "" "Thread 1 (LWP 1):" "a;b 0"; do
        refused "4000000 lines without a stack" < <(yes "$line")
    done
    refused "4000000 lines without a stack" < <(cat "$DATA/text/redis.gdb.txt" && yes "")
}

@test "endless gzip data with no content is refused" {
    refused "1 MiB of gzip data with no content" < <(printf '\37\213\10\10\0\0\0\0\0\3' && yes)
}

@test "a pipe may be long if it has stacks, and a file even if they come late" {
    run -0 capped - < <(yes "a;b 1" | head -n 4500000)
    assert_equal "$output" "a;b 4500000"
    run -0 capped - < <(yes $'#0  b ()\n#1  a ()\n\n\n\n\n\n\n\n' | head -n 4500000)
    assert_equal "$output" "a;b 450000"
    { yes "" | head -n 4500000 && echo "a;b 1"; } >late
    gzip -k -1 late
    for file in late late.gz; do
        run -0 capped "$file"
        assert_equal "$output" "a;b 1"
    done
    run -0 capped - <late
}
