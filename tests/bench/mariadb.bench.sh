#!/bin/bash
# How many of a loaded MariaDB's stacks the native engine gets whole.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

have_command mariadbd || exit 0
start_mariadb
load_mariadb

echo "MariaDB with 8 busy clients"
quietly "$WALLPROF" --engine native -p "$TARGET" -n "$(sized 1000 300)" -o ours.data
figure "samples in a query" "$(share ours.data dispatch_command)" %
figure "stacks that reach their thread's entry point" \
    "$(calc "100 - $(share ours.data 'stack cut')")" % "at least 99" 'x >= 99'
