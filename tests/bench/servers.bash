# Real servers, their clients, and control groups, for common.bash. All files are in $SCRATCH, and
# servers listen only there or on loopback.
# shellcheck disable=SC2034 # the variables are for the benchmarks

POSTGRES_BIN=${POSTGRES_BIN:-$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -1)}
PATH=$PATH:$POSTGRES_BIN
CLIENTS=()
CGROUP='' NGINX=''

# Ends all that this file's functions have started.
stop_servers() {
    stop_clients
    stop_target
    stop_nginx
    stop_postgres
    stop_ceph
    remove_cgroup
}

# start_client COMMAND...: runs it in the background, on this function's input.
start_client() {
    "$@" <&0 &>>clients.log &
    CLIENTS+=($!)
}

# keep_clients COUNT: ends all but the first COUNT. One that has ended may have lost its pid.
keep_clients() {
    local pid
    for pid in "${CLIENTS[@]:$1}"; do
        ! grep -qx "$pid" <<<"$(jobs -pr)" || kill -KILL "$pid" || :
        wait "$pid" || :
    done 2>/dev/null
    CLIENTS=("${CLIENTS[@]:0:$1}")
}

stop_clients() { keep_clients 0; }

# repeat SECONDS LINE: prints it at that interval, for as long as there is a reader.
repeat() { while echo "$2" 2>/dev/null; do sleep "$1"; done; }

# start_session LINE COMMAND...: a client that sends one line, and then stays connected.
start_session() { start_client "${@:2}" < <(echo "$1" && repeat 2 ''); }

# Prints a port that no TCP socket has, from below those that the kernel hands out.
free_port() {
    local port=$((20000 + RANDOM % 10000))
    while [ -n "$(ss -Hatn "sport = :$port")" ]; do port=$((port + 1)); done
    echo "$port"
}

# make_cgroup CONTROLLER: sets $CGROUP, in version 1 or 2.
make_cgroup() {
    local mount
    mount=$(findmnt -fno TARGET -t cgroup -O "$1" || findmnt -fno TARGET -t cgroup2) || :
    mkdir "${mount:-/nonexistent}/wallprof-bench.$$" 2>/dev/null ||
        ! skipped "cannot make a control group" || return
    CGROUP=$mount/wallprof-bench.$$
}

# Its processes must have been told to end.
remove_cgroup() {
    [ -z "$CGROUP" ] || within 10 rmdir "$CGROUP" 2>/dev/null
    CGROUP=''
}

# limit_cpu PERCENT PID: moves it into $CGROUP, with that share of one CPU.
limit_cpu() {
    local file=$CGROUP/cpu.max
    [ -e "$file" ] || file=$CGROUP/cpu.cfs_quota_us
    echo $(($1 * 1000)) >"$file"
    echo "$2" >"$CGROUP/cgroup.procs"
}

# limit_writes DEVICE RATE PID...: moves them into $CGROUP, with that many writes a second.
limit_writes() {
    local pid
    if [ -e "$CGROUP/io.max" ]; then
        echo "$1 wiops=$2" >"$CGROUP/io.max"
    else
        echo "$1 $2" >"$CGROUP/blkio.throttle.write_iops_device"
    fi
    for pid in "${@:3}"; do echo "$pid" >"$CGROUP/cgroup.procs" || [ ! -e "/proc/$pid" ]; done
}

# start_hog PID: confines it to one CPU, and starts a client that spins there.
start_hog() {
    local cpu
    cpu=$(taskset -cp $$ | sed 's/.*[ ,-]//')
    taskset -acp "$cpu" "$1" >/dev/null
    start_client taskset -c "$cpu" sh -c 'while :; do :; done'
}

have_ceph() { have_command ceph-osd && have_command ceph-mon && have_command rados; }

# start_ceph_cluster PORT STORE-SIZE: sets $OSD. The store is a sparse file, which takes only the
# room that is written.
start_ceph_cluster() {
    MON_PORT=${MON_PORT:-$1} STORE_SIZE=$2 quietly "$CEPH_CLUSTER" start "$SCRATCH"
    OSD=$(<"$SCRATCH/osd.pid")
}

stop_ceph() { [ ! -e "$SCRATCH/ceph.conf" ] || "$CEPH_CLUSTER" stop "$SCRATCH"; }

# Sets $TARGET, and MARIADB_CLIENT to a client's options.
start_mariadb() {
    local server=(--no-defaults --datadir="$SCRATCH/data" --user="$(id -un)")
    MARIADB_CLIENT=(--no-defaults --socket="$SCRATCH/socket" --user=root)
    stop_target
    quietly mariadb-install-db "${server[@]}" --auth-root-authentication-method=normal
    mariadbd "${server[@]}" --socket="$SCRATCH/socket" --skip-networking 2>server.log &
    TARGET=$!
    within 30 mariadb-admin "${MARIADB_CLIENT[@]}" ping &>/dev/null
}

# Starts 8 clients that keep it busy, and sets $MARIADB_LOAD to their pid.
load_mariadb() {
    start_client mariadb-slap "${MARIADB_CLIENT[@]}" --concurrency=8 --iterations=10000 \
        --auto-generate-sql --auto-generate-sql-add-autoincrement --number-of-queries=20000
    MARIADB_LOAD=$!
}

have_postgres() { have_command pgbench && have_command initdb; }

# PostgreSQL refuses to run as root.
as_server_user() {
    if ((EUID == 0)); then setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; else "$@"; fi
}

# start_postgres SCALE [OPTION...]: with pgbench's tables. Sets $POSTMASTER, and the variables that
# lead clients to it. Its WAL is under pg/wal, which may be a mount.
start_postgres() {
    chmod 755 "$SCRATCH"
    mkdir -p pg/wal
    chmod 777 pg pg/wal
    export PGHOST=$SCRATCH/pg PGUSER=bench PGDATABASE=postgres
    quietly as_server_user initdb -U bench -A trust --no-sync --waldir "$PGHOST/wal/pg_wal" pg/data
    quietly as_server_user pg_ctl -D pg/data -l pg/log start \
        -o "-k $PGHOST -c listen_addresses= -c max_connections=250 ${*:2}"
    POSTMASTER=$(head -1 pg/data/postmaster.pid)
    quietly pgbench -i -s "$1"
}

# connect_to_postgres BACKENDS BUSY
connect_to_postgres() {
    stop_clients
    echo '\sleep 3600 s' >idle.sql
    start_client pgbench -n -c $(($1 - $2)) -f idle.sql -T 3600
    start_client pgbench -n -c "$2" -T 3600
    sleep 3
}

stop_postgres() {
    local pg=$SCRATCH/pg
    [ ! -e "$pg/data/postmaster.pid" ] || quietly as_server_user pg_ctl -D "$pg/data" -m immediate stop
    ! mountpoint -q "$pg/wal" || umount "$pg/wal"
    rm -rf "$pg"
}

have_redis() { have_command redis-server && have_command redis-benchmark; }

# start_redis_server [OPTION...]: sets $TARGET and $REDIS_PORT.
start_redis_server() {
    stop_target
    REDIS_PORT=$(free_port)
    redis-server --bind 127.0.0.1 --port "$REDIS_PORT" --save '' "$@" >server.log &
    TARGET=$!
    within 30 grep -q 'Ready to accept' server.log
}

have_nginx() { have_command nginx && have_command curl; }

# Starts a server that answers /MS after as many milliseconds. Sets $BACKEND and $BACKEND_PORT.
start_backend() {
    start_program targets/incidents server
    BACKEND=$! BACKEND_PORT=${READY% *}
    CLIENTS+=("$BACKEND")
}

# Starts a proxy of two workers in front of such a backend. Sets $NGINX and $NGINX_PORT.
start_nginx() {
    start_backend
    NGINX_PORT=$(free_port)
    mkdir -p nginx
    cat >nginx/nginx.conf <<END
daemon off;
pid pid;
worker_processes 2;
events { worker_connections 12000; }
http {
    access_log access.log;
    $(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
    proxy_http_version 1.1;
    proxy_set_header Connection "";
    proxy_read_timeout 1h;
    keepalive_timeout 1h;
    upstream backend { server 127.0.0.1:$BACKEND_PORT; keepalive 16; }
    server { listen 127.0.0.1:$NGINX_PORT backlog=4096; location / { proxy_pass http://backend; } }
}
END
    nginx -p "$SCRATCH/nginx" -c nginx.conf -e error.log &
    NGINX=$!
    within 30 test -s nginx/pid
}

stop_nginx() {
    [ -n "$NGINX" ] || return 0
    kill "$NGINX"
    wait "$NGINX" || :
    rm -r nginx
    NGINX=''
}

# load_nginx CLIENTS MS [CURL-OPTION...]: each asks again and again for what takes that long.
load_nginx() {
    start_client curl -qs --noproxy '*' --parallel --parallel-immediate --parallel-max "$1" "${@:3}" \
        "http://127.0.0.1:$NGINX_PORT/$2?[1-100000000]"
}

# ask_nginx_once CLIENTS MS: for start_client. Each asks for what takes that long, and stays connected.
ask_nginx_once() {
    local i fd request
    printf -v request 'GET /%d HTTP/1.1\r\nHost: bench\r\n\r\n' "$2"
    for ((i = 0; i < $1; i++)); do
        exec {fd}<>"/dev/tcp/127.0.0.1/$NGINX_PORT"
        echo -n "$request" >&"$fd"
    done
    exec sleep infinity
}
