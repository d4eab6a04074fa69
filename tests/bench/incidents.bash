# The incidents of why.bench.sh.
#
# server_NAME starts a server with some idle clients, and sets SUBJECT to the options that select it.
# Each incident is a function that stages its fault on that server, and ends by calling `expect` with
# the regular expressions that one finding must all match. They are written from what is staged, and
# are never widened to fit a report. An incident that calls `later` begins and ends within the
# recording; the others last throughout. Either function may return early, having called `skipped`.
# shellcheck disable=SC2034 # the variables are for why.bench.sh

SERVERS=(postgres nginx mariadb redis osd service)
declare -A INCIDENTS_OF=(
    [postgres]='postgres_idle postgres_table_lock postgres_brief_lock postgres_slow_wal'
    [nginx]='nginx_idle nginx_slow_backend'
    [mariadb]='mariadb_idle mariadb_read_lock mariadb_brief_lock'
    [redis]='redis_idle redis_slow_command'
    [osd]='osd_idle osd_loaded'
    [service]='service_idle cpu_quota cpu_hog runaway_loop file_lock full_pipe slow_server mutex_convoy'
)

# later COMMAND...: runs it as a client, 1.5 s into the recording, which begins a second from now.
later() { start_client sh -c 'sleep 2.5 && exec "$@"' sh "$@"; }

# The WAL gets a device of its own, so that throttling it slows nothing else.
server_postgres() {
    local i
    have_postgres || return 0
    mkdir -p pg/wal
    truncate -s 1G pg/wal.image
    { mkfs.ext4 -q pg/wal.image && mount -o loop pg/wal.image pg/wal; } &>/dev/null || :
    start_postgres 8
    for i in 1 2 3 4 5 6; do start_session 'SELECT count(*) FROM pgbench_tellers;' psql -X; done
    SUBJECT=(-p "$POSTMASTER" --children)
}

start_transactions() {
    start_client pgbench -n -c 4 --rate 100 -T 3600 "$@"
    sleep 0.5
}

postgres_lock_wait='ProcSleep|WaitOnLock|LockAcquire|LockRelation'

postgres_idle() { expect_nothing; }

# A session has locked a table, and sits idle in its transaction.
postgres_table_lock() {
    start_transactions
    start_session 'BEGIN; LOCK TABLE pgbench_accounts;' psql -X
    expect "$postgres_lock_wait"
}

postgres_brief_lock() {
    start_transactions
    later psql -Xc 'BEGIN; LOCK TABLE pgbench_accounts; SELECT pg_sleep(2); COMMIT'
    expect "$postgres_lock_wait" pg_sleep
}

postgres_slow_wal() {
    mountpoint -q pg/wal || ! skipped "cannot mount a loop device" || return 0
    make_cgroup blkio || return 0
    # shellcheck disable=SC2046 # one pid a word
    limit_writes "$(mountpoint -d pg/wal)" 20 "$POSTMASTER" $(pgrep -P "$POSTMASTER")
    start_transactions --builtin simple-update
    expect 'fdatasync [^ ]*/pg_wal/'
}

server_nginx() {
    have_nginx || return 0
    start_nginx
    start_client ask_nginx_once 8 20
    SUBJECT=(-p "$NGINX" --children)
}

nginx_idle() { expect_nothing; }

nginx_slow_backend() {
    load_nginx 8 800
    expect "connections? to 127\.0\.0\.1:$BACKEND_PORT"
}

server_mariadb() {
    local i
    have_command mariadbd || return 0
    start_mariadb
    quietly mariadb "${MARIADB_CLIENT[@]}" -e \
        'CREATE DATABASE shop; CREATE TABLE shop.orders (id SERIAL, item INT)'
    for i in 1 2 3 4 5 6; do
        start_session 'SELECT count(*) FROM shop.orders;' mariadb "${MARIADB_CLIENT[@]}"
    done
    SUBJECT=(-p "$TARGET")
}

start_orders() {
    local i
    for i in 1 2 3 4 5 6; do
        start_client mariadb "${MARIADB_CLIENT[@]}" \
            < <(repeat 0.1 "INSERT INTO shop.orders (item) VALUES ($i);")
    done
    sleep 0.5
}

mariadb_idle() { expect_nothing; }

# As a backup tool does: it takes the lock, and is silent while it copies the files.
mariadb_read_lock() {
    start_orders
    start_session 'FLUSH TABLES WITH READ LOCK;' mariadb "${MARIADB_CLIENT[@]}"
    expect 'MDL_(wait|context)'
}

mariadb_brief_lock() {
    start_orders
    later mariadb "${MARIADB_CLIENT[@]}" -e 'FLUSH TABLES WITH READ LOCK; SELECT SLEEP(2)'
    expect 'MDL_(wait|context)' Item_func_sleep
}

server_redis() {
    local i
    have_redis || return 0
    start_redis_server --enable-debug-command local
    quietly redis-cli -p "$REDIS_PORT" debug populate 3000000
    for i in 1 2 3 4 5 6; do start_session "GET key:$i" redis-cli -p "$REDIS_PORT"; done
    SUBJECT=(-p "$TARGET")
}

redis_idle() { expect_nothing; }

redis_slow_command() {
    local i
    for i in 1 2 3 4; do start_client redis-cli -p "$REDIS_PORT" -r -1 -i 0.005 get "key:$i"; done
    later redis-cli -p "$REDIS_PORT" keys '*session*'
    expect keysCommand
}

server_osd() {
    have_ceph || return 0
    start_ceph_cluster "$(free_port)" 100G
    start_session '' rados -c ceph.conf -p bench watch ready
    SUBJECT=(-p "$OSD")
}

osd_idle() { expect_nothing; }

# Small writes are bound by the store's device, or by the CPU time of the threads that commit them.
osd_loaded() {
    start_client rados -c ceph.conf -p bench bench 300 write -b 4096 -t 16 --no-cleanup
    expect '(sync|write)[a-z_0-9]* [^ ]*/osd/block|(bstore_kv_sync|tp_osd_tp).* (ran|runs?|running|busy|queued)\>'
}

# Each of these incidents starts a service of its own.
server_service() {
    compile targets/incidents
    SUBJECT=(-p)
}

start_service() {
    start_target targets/incidents "$@"
    SUBJECT=(-p "$TARGET")
}

service_idle() {
    start_service idle
    expect_nothing
}

cpu_quota() {
    make_cgroup cpu || return 0
    start_service compute
    limit_cpu 20 "$TARGET"
    expect 'quota of 0\.2 CPU' throttled
}

# Another program, of a higher priority, spins on the service's only CPU.
cpu_hog() {
    start_service compute
    # shellcheck disable=SC2046 # one thread a word
    quietly renice -n 15 -p $(ls "/proc/$TARGET/task")
    start_hog "$TARGET"
    expect 'worker.* queued' 'other processes used' 'may use only 1\>'
}

runaway_loop() {
    start_service runaway
    expect match_pattern
}

file_lock() {
    start_service flock state.lock
    start_client flock --no-fork state.lock sleep infinity
    expect 'file lock [^ ]*/state\.lock' "\<$!\>"
}

# The reader of the service's log takes five lines a second. It forks no `sleep`, which would have
# the pipe open too: of several processes at the other end, none is named.
full_pipe() {
    local reader
    stop_target
    mkfifo log.pipe silent.pipe
    start_client bash -c 'while read -r _; do read -t 0.2 <>silent.pipe; done <log.pipe'
    reader=$!
    ./incidents log >log.pipe &
    TARGET=$! SUBJECT=(-p $!)
    expect 'full pipe' "\<$reader\>"
}

slow_server() {
    start_backend
    start_service ask "$BACKEND_PORT" 150
    expect "connections? to 127\.0\.0\.1:$BACKEND_PORT" "\<$BACKEND\>"
}

mutex_convoy() {
    start_service convoy cache.db
    expect 'mutex cache_lock' 'janitor.*rebuild_cache'
}
