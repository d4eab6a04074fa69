/* family SCENE: a program of several processes. Each waits in a function that names its part.
 *
 *   tree      a child with a title, and a grandchild. SIGUSR1 starts a child that calls exec;
 *             SIGUSR2 starts a daemon, whose pid goes to daemon.pid
 *   detach    starts such a daemon, and ends half a second later
 *   titles    a child that shows one title for 30 ms and another for 90 ms, in turn
 *   locks     a mutex in a shared file, and a private one in each of two processes
 *   contend   three processes that take a shared mutex in turn
 *   deadlock  two processes that each hold the mutex that the other wants
 *   switch    passes a byte to and fro with a child, and with a new one every 50 ms
 *   leaf      one process
 */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "target.h"

static char **arguments;
static pthread_mutex_t private_lock = PTHREAD_MUTEX_INITIALIZER;

#define WAITS_IN(name)                                                                             \
    FRAME static void name(void)                                                                   \
    {                                                                                              \
        for (;;)                                                                                   \
            pause();                                                                               \
    }

WAITS_IN(child_waits)
WAITS_IN(grandchild_waits)
WAITS_IN(leaf_waits)
WAITS_IN(daemon_waits)
WAITS_IN(holder_waits)

/* True in the child, which ends with its parent. */
static int start_child(const char *name)
{
    if (fork() != 0)
        return 0;
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    if (name)
        prctl(PR_SET_NAME, name, 0, 0, 0);
    return 1;
}

static void set_title(const char *title)
{
    static size_t room;
    room = room ? room : strlen(arguments[0]) + 1 + strlen(arguments[1]);
    strncpy(arguments[0], title, room);
}

static void start_daemon(void)
{
    if (fork() == 0) {
        setsid();
        pid_t daemon = fork();
        if (daemon == 0) {
            for (int fd = 0; fd < 10; fd++)
                close(fd);
            alarm(120);
            prctl(PR_SET_NAME, "daemon", 0, 0, 0);
            daemon_waits();
        }
        dprintf(open("daemon.pid", O_WRONLY | O_CREAT | O_TRUNC, 0644), "%d\n", daemon);
        _exit(0);
    }
    wait(NULL);
}

FRAME static void parent_waits(void)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigaddset(&wanted, SIGUSR2);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    announce_ready();
    for (;;) {
        int number = sigwaitinfo(&wanted, NULL);
        if (number == SIGUSR2)
            start_daemon();
        else if (number == SIGUSR1 && start_child(NULL))
            execl(arguments[0], arguments[0], "leaf", NULL);
    }
}

/* Returns once all children have closed their end of the pipe. */
static void await_children(const int *ends)
{
    char byte;
    close(ends[1]);
    while (read(ends[0], &byte, 1) > 0)
        continue;
}

static void tree(int done)
{
    if (!start_child(NULL))
        return;
    if (start_child("grandchild")) {
        close(done);
        grandchild_waits();
    }
    set_title("family: keeper");
    close(done);
    child_waits();
}

static void titles(int done)
{
    if (!start_child(NULL))
        return;
    for (close(done);;) {
        set_title("family: brief");
        usleep(30000);
        set_title("family: long");
        usleep(90000);
    }
}

/* Each call maps them at another address. */
static pthread_mutex_t *map_locks(void)
{
    int fd = open("locks", O_RDWR | O_CREAT, 0600);
    if (ftruncate(fd, 4096) != 0)
        abort();
    return (pthread_mutex_t *)mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) + 8;
}

static pthread_mutex_t *make_locks(void)
{
    pthread_mutex_t *locks = map_locks();
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&locks[0], &shared);
    pthread_mutex_init(&locks[1], &shared);
    return locks;
}

FRAME static void *take(void *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static void locks(int done)
{
    pthread_mutex_t *first = make_locks();
    if (start_child("holder")) {
        take(first);
        close(done);
        holder_waits();
    }
    while (!first->__data.__owner)
        usleep(1000);
    for (int i = 0; i < 2; i++) {
        if (start_child("waiter")) {
            take(&private_lock);
            start_thread_named("private", take, &private_lock);
            close(done);
            take(i ? map_locks() : first);
        }
    }
}

static void contend(int done)
{
    pthread_mutex_t *lock = make_locks();
    for (int i = 0; i < 3; i++) {
        if (!start_child(NULL))
            continue;
        for (close(done);; usleep(50)) {
            take(lock);
            usleep(50);
            pthread_mutex_unlock(lock);
        }
    }
}

static void deadlock(int done)
{
    pthread_mutex_t *both = make_locks();
    for (int i = 0; i < 2; i++) {
        if (start_child(i ? "left" : "right")) {
            take(&both[i]);
            while (!both[!i].__data.__owner)
                usleep(1000);
            close(done);
            take(&both[!i]);
        }
    }
}

static int switch_with_children(void)
{
    int there[2], back[2];
    char byte = 1;
    if (pipe(there) != 0 || pipe(back) != 0)
        return 1;
    for (int i = 0; i < 40; i++) {
        if (start_child(NULL)) {
            while (read(there[0], &byte, 1) == 1 && byte && write(back[1], &byte, 1) == 1)
                continue;
            _exit(0);
        }
        for (int64_t end = now_ns() + 50000000; now_ns() < end;)
            if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
                return 1;
        if (write(there[1], "", 1) != 1 || wait(NULL) < 0)
            return 1;
    }
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*start)(int done);
    } scenes[] = {{"tree", tree},
                  {"titles", titles},
                  {"locks", locks},
                  {"contend", contend},
                  {"deadlock", deadlock}};
    int ends[2];
    arguments = argv;
    if (argc != 2 || pipe(ends) != 0)
        return 2;
    if (strcmp(argv[1], "detach") == 0) {
        start_daemon();
        return usleep(500000);
    }
    if (strcmp(argv[1], "switch") == 0)
        return switch_with_children();
    if (strcmp(argv[1], "leaf") == 0) {
        announce_ready();
        leaf_waits();
    }
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].start(ends[1]);
    await_children(ends);
    parent_waits();
}
