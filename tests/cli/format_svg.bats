#!/usr/bin/env bats
# The flame graph, as a file and in a browser.

load helpers
load browser

V1=$DATA/format/version-1.data

# line_of NAME: the frame's line in out.svg.
line_of() { grep -F "<title>$1 (" out.svg; }
y_of() { line_of "$1" | grep -oP 'translate\(0 \K\d+'; }

# tones_of NAME: "warm", "blue" or "other" for each of the frame's rectangles.
tones_of() {
    local color red green blue tones=()
    for color in $(line_of "$1" | grep -oP 'fill="#\K\w+'); do
        red=$((16#${color:0:2})) green=$((16#${color:2:2})) blue=$((16#${color:4:2}))
        if ((red > green && red > blue)); then
            tones+=(warm)
        elif ((blue > green && blue > red)); then
            tones+=(blue)
        else
            tones+=(other)
        fi
    done
    echo "${tones[*]}"
}

# frame NAME: an expression for the frame in the page.
frame() {
    echo "[...document.querySelectorAll('#frames g')].find(g => g.textContent.startsWith('$1 ('))"
}
element() { echo "document.getElementById('$1')"; }
text_of() { page "$(element "$1").textContent"; }

# share_of NAME: its width on the screen, in percent of the whole graph's.
share_of() {
    page "Math.round(100 * $(frame "$1").getBoundingClientRect().width /
        $(frame all).getBoundingClientRect().width)"
}

hostile_stacks() {
    printf '%s 1\n' '<script>window.broken=1</script>' 'a]]>b' '" onload="window.broken=1' \
        '&amp' $'\001\033[2J' $'\377\xef\xbf\xbe' '<!--'
}

@test "without scripts it has a title, a legend, labels and details" {
    wallprof -i "$V1" -o out.svg
    run -0 sed '/<script>/q' out.svg
    assert_has "$output" ">Wall-clock flame graph of shop (pid 4312) on alpha</text>"
    assert_has "$output" ">200 samples of 2 threads in 1.00 s"
    assert_has "$output" ">Note: 1 stack was cut<"
    assert_has "$output" ">running</text>"
    assert_has "$output" ">waiting</text>"
    assert_has "$output" ">shop::Cart::total</text>"
    assert_has "$output" "<title>main (100 samples, 50.00%; 30.0% running, 70.0% waiting)<"
    assert_equal "$(tones_of add), $(tones_of main), $(tones_of fsync)" "warm, warm blue, blue"
    [ "$(y_of add)" -lt "$(y_of main)" ]
}

@test "it refers to nothing outside itself" {
    wallprof -i "$V1" -o out.svg
    assert_equal "$(grep -oE 'https?:[^"]*|href|url\(|@import' out.svg | sort -u)" \
        $'http://www.w3.org/1999/xhtml\nhttp://www.w3.org/2000/svg'
}

@test "without states nothing is coloured as running or waiting" {
    wallprof -i "$DATA/gdbpmp/ceph-osd.data" -o out.svg
    grep -qF '<title>all (5900 samples, 100.00%)' out.svg
    grep -qF '>state not recorded<' out.svg
    assert_equal "$(tones_of tp_osd_tp)" other
}

@test "--off-cpu is all blue" {
    wallprof -i "$V1" --off-cpu -o out.svg
    grep -qF '>Off-CPU flame graph of shop' out.svg
    assert_equal "$(tones_of main)" blue
    run -1 line_of add
}

@test "-v hangs from the top, with leaves first" {
    wallprof -i "$V1" --on-cpu -v -o out.svg
    [ "$(y_of all)" -lt "$(y_of add)" ]
    [ "$(y_of add)" -lt "$(y_of main)" ]
}

@test "--diff is red and blue, and tells of what is gone" {
    printf 'main;up 1000\nmain;down 6000\nmain;same 2000\nmain;gone 1000\n' >before
    printf 'main;up 3000\nmain;down 1000\nmain;same 1000\n' >after
    wallprof -i after --diff before -o out.svg
    assert_equal "$(tones_of up) $(tones_of down) $(tones_of same)" "warm blue other"
    assert_has "$(line_of up)" "(3000 samples, 60.00%; was 10.00%, +50.00 points)"
    grep -qF '10.00% in stacks that are gone' out.svg
}

@test "narrow frames are kept for zooming while they are few, and counted otherwise" {
    printf 'wide 1000000000\nnarrow 1\n' | wallprof -i - -o out.svg
    line_of narrow
    { echo 'wide 1000000' && seq -f 'narrow%g 1' 20000; } | wallprof -i - -o out.svg
    grep -qF '20000 frames too narrow to draw' out.svg
    grep -qF '<title>all (1020000 samples' out.svg
}

@test "it is well-formed whatever the names" {
    need_command xmllint
    hostile_stacks | wallprof -i - --focus '.|<]]>"' -o out.svg
    xmllint --noout out.svg
}

@test "in a browser: hover, zoom, search and reset" {
    wallprof -i "$V1" -o out.svg
    browser_open out.svg
    assert_equal "$(share_of main) $(share_of add) $(share_of fsync)" "50 15 20"

    point_at "$(frame add)"
    assert_equal "$(text_of details)" "add (30 samples, 15.00%; 100.0% running)"

    click_on "$(frame main)"
    assert_equal "$(share_of main) $(share_of add) $(share_of fsync)" "100 30 0"
    assert_equal "$(page "$(frame 'shop::Cart::total(int) const').lastChild.textContent")" \
        "shop::Cart::total(int) const"

    # add is called by total, and must not count twice.
    press /
    type_text 'ad+$|total|fsync'
    assert_equal "$(text_of matched)" "Matched: 35.00% (30.00% of the zoom)"
    assert_equal "$(page "document.querySelectorAll('.match').length")" 3

    click_on "$(element reset)"
    assert_equal "$(share_of main) $(share_of fsync) $(text_of matched)" "50 20 "
    assert_equal "$(page "document.querySelectorAll('.match').length")" 0

    click_on "$(element search)"
    type_text 'total(in'
    assert_equal "$(text_of matched)" "Matched: 15.00%"
    click_on "$(frame fsync)"
    press Escape
    assert_equal "$(share_of fsync) $(text_of matched)" "20 "
    assert_equal "$(page "performance.getEntriesByType('resource').length")" 0
}

@test "in a browser: names stay text" {
    hostile_stacks | wallprof -i - -o out.svg
    browser_open out.svg
    click_on "$(frame '<script>window.broken=1</script>')"
    point_at "$(frame '<script>window.broken=1</script>')"
    assert_equal "$(text_of name)" '<script>window.broken=1</script>'
    assert_equal "$(page "typeof window.broken + document.querySelectorAll('script').length")" \
        undefined1
}
