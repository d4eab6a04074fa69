/* turnover MICROSECONDS [LIBRARY]: threads that each keep to one wait, and are named after it. The
 * main thread meanwhile starts a thread, and a child on a new connection, which live so long. Every
 * other child calls exec. The library has via_one(), and is loaded anew each time. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "target.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, *shared_lock;
static int requests[2], listener;
static struct sockaddr_in address = {.sin_family = AF_INET};
static useconds_t life;

FRAME static void *take_lock(void *mutex)
{
    pthread_mutex_lock(mutex);
    return NULL;
}

FRAME static void *read_pipe(void *unused)
{
    char byte;
    return read(requests[0], &byte, 1) > 0 ? NULL : unused;
}

FRAME static void *lock_file(void *unused)
{
    flock(open("lock", O_RDONLY | O_CREAT, 0600), LOCK_EX);
    return unused;
}

FRAME static void *await_answer(void *socket)
{
    struct pollfd answer = {.fd = (int)(intptr_t)socket, .events = POLLIN};
    while (poll(&answer, 1, 300) == 0)
        continue;
    return NULL;
}

FRAME static void work(void)
{
    for (int64_t end = now_ns() + 1000000; now_ns() < end;)
        continue;
}

FRAME static void *work_and_nap(void *unused)
{
    for (;; usleep(9000))
        work();
    return unused;
}

FRAME static void *live_briefly(void *unused)
{
    usleep(life);
    return unused;
}

FRAME static void serve(int client)
{
    char byte;
    _exit(read(client, &byte, 1) != 0);
}

static void nap(int64_t microseconds)
{
    usleep((useconds_t)microseconds);
}

static int connect_to_self(int *accepted)
{
    int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(client, (struct sockaddr *)&address, sizeof address) != 0)
        abort();
    *accepted = accept(listener, NULL, NULL);
    return client;
}

FRAME static void take_turn(unsigned turn, const char *program, const char *library)
{
    int accepted, client = connect_to_self(&accepted);
    pid_t child = fork();
    if (child == 0) {
        char title[32];
        snprintf(title, sizeof title, "session %u", turn);
        close(client);
        dup2(accepted, 0);
        if (turn % 2)
            execl(program, title, NULL);
        prctl(PR_SET_NAME, "session");
        serve(0);
    }
    close(accepted);
    pthread_t thread = start_thread_named("brief", live_briefly, NULL);
    void *handle = library ? dlopen(library, RTLD_NOW) : NULL;
    if (handle) {
        ((void (*)(void (*)(int64_t), int64_t))dlsym(handle, "via_one"))(nap, life);
        dlclose(handle);
    }
    pthread_join(thread, NULL);
    close(client);
    waitpid(child, NULL, 0);
}

/* It has both locks, and the other ends of the pipe and of one connection. */
static int start_holder(void)
{
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    shared_lock =
        mmap(NULL, sizeof *shared_lock, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutex_init(shared_lock, &shared);
    int accepted, client = connect_to_self(&accepted);
    if (pipe2(requests, O_CLOEXEC) != 0 || write(client, "?", 1) != 1)
        abort();
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, 9);
        prctl(PR_SET_NAME, "holder");
        close(client);
        take_lock(shared_lock);
        lock_file(NULL);
        if (write(requests[1], "", 1) == 1)
            pause();
        _exit(0);
    }
    close(accepted);
    close(requests[1]);
    read_pipe(NULL);
    return client;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        prctl(PR_SET_NAME, "session");
        serve(0);
    }
    life = (useconds_t)strtol(argv[1], NULL, 10);
    socklen_t size = sizeof address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, 1) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        abort();
    int client = start_holder();
    take_lock(&table_lock);
    start_thread_named("mutex", take_lock, &table_lock);
    start_thread_named("shared", take_lock, shared_lock);
    start_thread_named("pipe", read_pipe, NULL);
    start_thread_named("flock", lock_file, NULL);
    start_thread_named("socket", await_answer, (void *)(intptr_t)client);
    start_thread_named("worker", work_and_nap, NULL);
    announce_ready();
    for (unsigned turn = 0;; turn++)
        take_turn(turn, argv[0], argv[2]);
}
