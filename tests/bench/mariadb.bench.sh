#!/bin/bash
# How many of a loaded MariaDB's stacks the native engine gets whole.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

PATH=$PATH:/usr/sbin
have_command mariadbd || exit 0

server=(--no-defaults --datadir="$SCRATCH/data" --user="$(id -un)")
client=(--no-defaults --socket="$SCRATCH/socket" --user=root)
quietly mariadb-install-db "${server[@]}" --auth-root-authentication-method=normal
mariadbd "${server[@]}" --socket="$SCRATCH/socket" --skip-networking 2>server.log &
TARGET=$!
for ((i = 0; i < 300; i++)); do
    ! mariadb-admin "${client[@]}" ping &>/dev/null || break
    sleep 0.1
done

mariadb-slap "${client[@]}" --concurrency=8 --iterations=10000 --auto-generate-sql \
    --auto-generate-sql-add-autoincrement --number-of-queries=20000 &>load.log &
load=$!
clean_up() { kill "$load" 2>/dev/null || :; }

echo "MariaDB with 8 busy clients"
quietly "$WALLPROF" --engine native -p "$TARGET" -n "$(sized 1000 300)" -o ours.data
figure "samples in a query" "$(share ours.data dispatch_command)" %
figure "stacks that reach their thread's entry point" \
    "$(calc "100 - $(share ours.data 'stack cut')")" % "at least 99" 'x >= 99'
