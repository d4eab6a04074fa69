/* A small service that can be given a known fault. Four workers take 200 requests a second from a
 * queue; four more threads wait for work that never comes.
 *
 *   incidents idle           no request comes
 *   incidents compute        a request takes about 2 ms of CPU time, in render_page()
 *   incidents runaway        requests take next to nothing, but one spins in match_pattern()
 *   incidents convoy FILE    a request needs cache_lock, which the janitor holds for most of the
 *                            time while it writes and syncs FILE, in rebuild_cache()
 *   incidents flock FILE     a request locks FILE, in update_state()
 *   incidents log            a request writes 4 KiB to stdout, in write_log()
 *   incidents ask PORT MS    a request asks that server for /MS, in fetch_price()
 *
 *   incidents server         prints its port on 127.0.0.1 before "ready". It answers
 *                            "GET /MS" after MS milliseconds in look_up(), with a thread for each
 *                            connection */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>

#include "target.h"

enum {
    WORKERS = 4,
    REQUEST_GAP = 5000, /* microseconds */
    MILLISECOND = 1000000,
};

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    long length;
};

static struct queue requests = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
static struct queue reports = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static void (*handle_request)(void);
static char **arguments;
static _Thread_local volatile unsigned long sum;

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static FRAME void render_page(void)
{
    unsigned long hash = sum;
    for (unsigned i = 0; i < 1500000; i++)
        hash = hash * hash + i;
    sum = hash;
}

static FRAME void match_pattern(void)
{
    static atomic_int count;
    if (++count == 10)
        for (;;)
            sum++;
}

static FRAME void read_cache(void)
{
    pthread_mutex_lock(&cache_lock);
    sum++;
    pthread_mutex_unlock(&cache_lock);
}

static FRAME void rebuild_cache(int fd)
{
    static char block[256 * 1024];
    pthread_mutex_lock(&cache_lock);
    for (int64_t end = now_ns() + 80 * MILLISECOND; now_ns() < end;)
        if (pwrite(fd, block, sizeof block, 0) < 0 || fdatasync(fd) != 0)
            abort();
    pthread_mutex_unlock(&cache_lock);
}

static void *janitor(void *path)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    for (;;) {
        rebuild_cache(fd);
        usleep(20000);
    }
    return NULL;
}

static FRAME void update_state(void)
{
    int fd = open(arguments[0], O_RDWR | O_CREAT, 0600);
    if (flock(fd, LOCK_EX) != 0)
        abort();
    close(fd);
}

static FRAME void write_log(void)
{
    char line[4096];
    memset(line, '.', sizeof line);
    line[sizeof line - 1] = '\n';
    if (write(STDOUT_FILENO, line, sizeof line) < 0)
        abort();
}

static struct sockaddr_in loopback(long port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static FRAME void fetch_price(void)
{
    static _Thread_local int fd = -1;
    if (fd < 0) {
        struct sockaddr_in server = loopback(number(arguments[0]));
        fd = socket(AF_INET, SOCK_STREAM, 0);
        if (connect(fd, (struct sockaddr *)&server, sizeof server) != 0)
            abort();
    }
    char answer[256];
    dprintf(fd, "GET /%s HTTP/1.1\r\n\r\n", arguments[1]);
    if (read(fd, answer, sizeof answer) <= 0)
        exit(1);
}

static FRAME void take(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->length == 0)
        pthread_cond_wait(&queue->filled, &queue->lock);
    queue->length--;
    pthread_mutex_unlock(&queue->lock);
}

static void *worker(void *queue)
{
    for (;;) {
        take(queue);
        handle_request();
    }
    return NULL;
}

static FRAME void make_requests(void)
{
    for (;;) {
        usleep(REQUEST_GAP);
        pthread_mutex_lock(&requests.lock);
        requests.length++;
        pthread_mutex_unlock(&requests.lock);
        pthread_cond_signal(&requests.filled);
    }
}

static FRAME void look_up(long milliseconds)
{
    usleep((useconds_t)milliseconds * 1000);
}

/* Every client sends its request in one piece. */
static void *serve_connection(void *descriptor)
{
    static const char answer[] = "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok\n";
    int fd = (int)(intptr_t)descriptor;
    for (char request[1024] = ""; read(fd, request, sizeof request - 1) > 0;) {
        look_up(number(request + strlen("GET /")));
        send(fd, answer, strlen(answer), MSG_NOSIGNAL);
    }
    close(fd);
    return NULL;
}

static FRAME void serve(void)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        abort();
    printf("%d ", ntohs(address.sin_port));
    announce_ready();
    for (intptr_t fd; (fd = accept(listener, NULL, NULL)) >= 0;)
        pthread_detach(start_thread_named("connection", serve_connection, (void *)fd));
    abort();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int argument_count;
        void (*handler)(void);
    } modes[] = {
        {"idle", 0, NULL},         {"compute", 0, render_page}, {"runaway", 0, match_pattern},
        {"convoy", 1, read_cache}, {"flock", 1, update_state},  {"log", 0, write_log},
        {"ask", 2, fetch_price},
    };
    if (argc == 2 && strcmp(argv[1], "server") == 0)
        serve();
    size_t mode = 0;
    while (argc != 2 + modes[mode].argument_count || strcmp(argv[1], modes[mode].name) != 0)
        if (++mode == sizeof modes / sizeof *modes)
            return 2;
    handle_request = modes[mode].handler;
    arguments = argv + 2;
    for (int i = 0; i < WORKERS; i++) {
        start_thread_named("worker", worker, &requests);
        start_thread_named("reporter", worker, &reports);
    }
    if (handle_request == read_cache)
        start_thread_named("janitor", janitor, arguments[0]);
    announce_ready();
    if (handle_request)
        make_requests();
    for (;;)
        pause();
}
