/* Threads that each wait on one thing, and are named after it. It uses its working folder.
 * Usage: wait_objects kinds | locks | handover | renewals | files FOLDER | range | child | chroot
 *                     | transfers | spawns
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "target.h"

enum {
    HOUR = 3600,
    PAGE = 4096
};

#define THREAD(name) static FRAME void *name(__attribute__((unused)) void *argument)
#define START(name) start_thread_named(#name, name, NULL)
/* A stop makes some calls fail, so each is made again. */
#define REPEATS(name, call)                                                                        \
    THREAD(name)                                                                                   \
    {                                                                                              \
        for (;;)                                                                                   \
            ignore((long)(call));                                                                  \
        return NULL;                                                                               \
    }

static void ignore(long result)
{
    (void)result;
}

static int must(int result)
{
    if (result < 0) {
        perror("wait_objects");
        exit(1);
    }
    return result;
}

static int create(const char *path)
{
    return must(open(path, O_RDWR | O_CREAT, 0666));
}

static _Noreturn void rest(void)
{
    for (;;)
        pause();
}

/* Returns once the child has that name, and has done what `prepare` does. */
static pid_t start_child(const char *name, void (*prepare)(void))
{
    int ends[2];
    char byte;
    must(pipe(ends));
    pid_t child = must(fork());
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, name);
        if (prepare)
            prepare();
        close(ends[1]);
        rest();
    }
    close(ends[1]);
    ignore(read(ends[0], &byte, 1));
    close(ends[0]);
    return child;
}

static char buffer[PAGE];
static int timer, signals, events, terminal, fifo;
static sigset_t user_signal;
static pthread_t joined;
static pid_t awaited;
static aio_context_t aio;
static sem_t *shared_semaphore;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_ready = PTHREAD_COND_INITIALIZER;
static pthread_cond_t timed_ready = PTHREAD_COND_INITIALIZER;
static int queue_waits;

static struct timespec in_an_hour(void)
{
    return (struct timespec){time(NULL) + HOUR, 0};
}

REPEATS(sleeps, sleep(HOUR))
REPEATS(polls_nothing, poll(NULL, 0, HOUR * 1000))
REPEATS(selects_nothing, select(0, NULL, NULL, NULL, &(struct timeval){HOUR, 0}))
REPEATS(reads_timer, read(timer, buffer, 8))
REPEATS(pauses, pause())
REPEATS(sigwaits, sigtimedwait(&user_signal, NULL, &(struct timespec){HOUR, 0}))
REPEATS(reads_signals, read(signals, buffer, sizeof(struct signalfd_siginfo)))
REPEATS(reads_events, read(events, buffer, 8))
REPEATS(reads_terminal, read(terminal, buffer, 1))
REPEATS(reads_fifo, read(fifo, buffer, 1))
REPEATS(opens_fifo, open("unopened", O_RDONLY))
REPEATS(joins, pthread_join(joined, NULL))
REPEATS(waits_for_pid, waitpid(awaited, NULL, 0))
REPEATS(waits_for_any, wait(NULL))
REPEATS(gets_aio, syscall(SYS_io_getevents, aio, 1, 1, buffer, NULL))
REPEATS(takes_semaphore, sem_wait(shared_semaphore))

THREAD(dequeues)
{
    pthread_mutex_lock(&queue_lock);
    for (;;) {
        queue_waits++;
        pthread_cond_wait(&queue_ready, &queue_lock);
    }
    return NULL;
}

THREAD(waits_timed)
{
    struct timespec deadline = in_an_hour();
    pthread_mutex_lock(&queue_lock);
    for (;;)
        pthread_cond_timedwait(&timed_ready, &queue_lock, &deadline);
    return NULL;
}

static void await_queue_waits(int count)
{
    for (bool done = false; !done; usleep(1000)) {
        pthread_mutex_lock(&queue_lock);
        done = queue_waits >= count;
        pthread_mutex_unlock(&queue_lock);
    }
}

/* The signal makes its waiter wait again in the other group, and so on the other futex. */
static void use_both_futexes(void)
{
    START(dequeues);
    START(dequeues);
    await_queue_waits(2);
    pthread_cond_signal(&queue_ready);
    await_queue_waits(3);
}

static void wait_on_every_kind(void)
{
    start_child("other_child", NULL);
    awaited = start_child("awaited_child", NULL);
    sigaddset(&user_signal, SIGUSR1);
    sigprocmask(SIG_BLOCK, &user_signal, NULL);
    timer = must(timerfd_create(CLOCK_MONOTONIC, 0));
    signals = must(signalfd(-1, &user_signal, 0));
    events = must(eventfd(0, 0));
    terminal = must(open("/dev/ptmx", O_RDWR | O_NOCTTY));
    mkfifo("fifo", 0666);
    mkfifo("unopened", 0666);
    fifo = must(open("fifo", O_RDWR));
    must((int)syscall(SYS_io_setup, 1, &aio));
    shared_semaphore = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(shared_semaphore, 1, 0);

    joined = START(sleeps);
    START(polls_nothing);
    START(selects_nothing);
    START(reads_timer);
    START(pauses);
    START(sigwaits);
    START(reads_signals);
    START(reads_events);
    START(reads_terminal);
    START(reads_fifo);
    START(opens_fifo);
    START(joins);
    START(waits_for_pid);
    START(waits_for_any);
    START(gets_aio);
    START(takes_semaphore);
    START(waits_timed);
    use_both_futexes();
}

static int lock_range(int fd, int command, off_t start)
{
    return fcntl(fd, command, &(struct flock){.l_type = F_WRLCK, .l_start = start, .l_len = 10});
}

static void hold_flock(void)
{
    must(flock(create("flock"), LOCK_EX));
}

static void hold_low_range(void)
{
    must(lock_range(create("ranges"), F_SETLK, 0));
}

static void hold_high_range(void)
{
    must(lock_range(create("ranges"), F_SETLK, 100));
}

static void hold_ofd_lock(void)
{
    must(lock_range(create("ofd"), F_OFD_SETLK, 0));
}

static int lock_shared(int fd)
{
    return must(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}));
}

static void hold_shared_lock(void)
{
    lock_shared(create("upgraded"));
}

/* The copy of its descriptor lists its own read lock, which is not in its way. */
static int upgrade_lock(int fd)
{
    lock_shared(fd);
    must(dup(fd));
    return lock_range(fd, F_OFD_SETLKW, 0);
}

/* As a shell does with flock(1): the process that took the lock has gone. */
static void inherit_flock(void)
{
    int fd = create("inherited");
    if (must(fork()) == 0)
        _exit(flock(fd, LOCK_EX));
    wait(NULL);
}

static int lock_at_position(int fd, off_t position)
{
    lseek(fd, position, SEEK_SET);
    return lockf(fd, F_LOCK, 1);
}

REPEATS(flocks, flock(create("flock"), LOCK_SH))
REPEATS(locks_low, lock_range(create("ranges"), F_SETLKW, 5))
REPEATS(locks_high, lock_at_position(create("ranges"), 105))
REPEATS(locks_ofd, lock_range(create("ofd"), F_OFD_SETLKW, 0))
REPEATS(upgrades, upgrade_lock(create("upgraded")))
REPEATS(flocks_orphan, flock(create("inherited"), LOCK_EX))

static void wait_on_file_locks(void)
{
    start_child("flock_holder", hold_flock);
    start_child("low_holder", hold_low_range);
    start_child("high_holder", hold_high_range);
    start_child("ofd_holder", hold_ofd_lock);
    start_child("heir", inherit_flock);
    start_child("reader", hold_shared_lock);
    START(upgrades);
    START(flocks);
    START(locks_low);
    START(locks_high);
    START(locks_ofd);
    START(flocks_orphan);
}

static pthread_mutex_t passed_lock = PTHREAD_MUTEX_INITIALIZER;

REPEATS(second_owner, pthread_mutex_lock(&passed_lock) + pause())
REPEATS(last_in_line, pthread_mutex_lock(&passed_lock) + pause())
REPEATS(flocks_last, flock(create("flock"), LOCK_EX) + pause())

static void await_flock(void)
{
    if (must(fork()) != 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "second_holder");
    flock(create("flock"), LOCK_EX);
    rest();
}

static void do_nothing(int signal)
{
    (void)signal;
}

/* A SIGUSR1 adds a second waiter to each lock. The next passes each lock on to its first. */
static void hand_over(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigaddset(&user_signal, SIGUSR1);
    sigprocmask(SIG_BLOCK, &user_signal, NULL);
    signal(SIGUSR1, do_nothing);
    pid_t first = start_child("first_holder", hold_flock);
    pthread_mutex_lock(&passed_lock);
    await_flock();
    START(second_owner);
    announce_ready();
    sigsuspend(&none);
    START(last_in_line);
    START(flocks_last);
    sigsuspend(&none);
    kill(first, SIGKILL);
    pthread_mutex_unlock(&passed_lock);
    rest();
}

static int poller;

REPEATS(naps, usleep(2000))
REPEATS(epolls, epoll_wait(poller, (void *)buffer, 1, -1))

/* Its frame's size is not fixed, so its callers cannot be found without the frame pointer. */
static FRAME int sleep_in_large_frame(size_t size)
{
    volatile char room[size];
    room[0] = 0;
    return (int)sleep(HOUR) + room[0];
}

REPEATS(sleeps_deep, sleep_in_large_frame(100))

static void wait_long_and_briefly(void)
{
    poller = must(epoll_create1(0));
    START(naps);
    START(sleeps);
    START(sleeps_deep);
    START(epolls);
}

static int new_socket(void)
{
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    return ends[0];
}

static int new_pipe(int end)
{
    int ends[2];
    must(pipe(ends));
    return ends[end];
}

static int new_fifo(const char *name)
{
    mkfifo(name, 0666);
    return must(open(name, O_RDWR));
}

static int large_file(void)
{
    int fd = create("large");
    must(ftruncate(fd, 1 << 26));
    return fd;
}

#define SPLICES(name, source, sink)                                                                \
    THREAD(name)                                                                                   \
    {                                                                                              \
        for (int from = (source), to = (sink);;)                                                   \
            ignore(splice(from, NULL, to, NULL, PAGE, 0));                                         \
        return NULL;                                                                               \
    }

static int sent_to, sent_from;

REPEATS(file_to_socket, sendfile(sent_to, sent_from, NULL, 1 << 20))
SPLICES(file_to_fifo, large_file(), new_fifo("full"))
SPLICES(fifo_to_socket, new_fifo("empty"), new_socket())
SPLICES(pipe_to_socket, new_pipe(0), new_socket())
SPLICES(socket_to_pipe, new_socket(), new_pipe(1))

static void wait_in_transfers(void)
{
    sent_to = new_socket();
    sent_from = large_file();
    START(file_to_socket);
    START(file_to_fifo);
    START(fifo_to_socket);
    START(pipe_to_socket);
    START(socket_to_pipe);
}

enum {
    ID_IS_PIDFD = 3
};

static int pidfd;

static int stay_as_child(__attribute__((unused)) void *argument)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "unstarted");
    for (;;)
        syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
    return 0;
}

static char child_stack[64 * PAGE];

REPEATS(waits_for_pidfd, syscall(SYS_waitid, ID_IS_PIDFD, pidfd, buffer, WEXITED, NULL))
REPEATS(vforks, clone(stay_as_child, child_stack + sizeof child_stack, CLONE_VFORK | SIGCHLD, NULL))

static void wait_on_spawned(void)
{
    pidfd = must((int)syscall(SYS_pidfd_open, start_child("awaited_child", NULL), 0));
    START(waits_for_pidfd);
    START(vforks);
}

static int slow_file(const char *name)
{
    return must(open(name, O_RDWR));
}

static int read_fd, written_fd, synced_fd, grown_fd;
static char *mapped, *dirtied;
static int mapped_fd;

static int fault(void)
{
    int byte = *(volatile unsigned char *)mapped;
    madvise(mapped, PAGE, MADV_DONTNEED);
    return byte + posix_fadvise(mapped_fd, 0, 0, POSIX_FADV_DONTNEED);
}

REPEATS(reads, lseek(read_fd, 0, SEEK_SET) + read(read_fd, buffer, 1))
REPEATS(writes, pwrite(written_fd, "x", 1, 0))
REPEATS(syncs, fdatasync(synced_fd))
REPEATS(msyncs, msync(dirtied, PAGE, MS_SYNC))
REPEATS(allocates, fallocate(grown_fd, 0, 0, PAGE))
REPEATS(stats, stat("./slow_name", &(struct stat){0}))
REPEATS(faults, fault())
REPEATS(sends, sendfile(sent_to, sent_from, &(off_t){0}, 1))

/* For a folder that tests/targets/slow_files.c serves. */
static void wait_on_files(const char *folder)
{
    must(chdir(folder));
    read_fd = slow_file("read");
    written_fd = slow_file("written");
    synced_fd = slow_file("synced");
    grown_fd = slow_file("grown");
    mapped_fd = slow_file("mapped");
    mapped = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, mapped_fd, 0);
    dirtied = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, slow_file("map_synced"), 0);
    START(reads);
    START(writes);
    START(syncs);
    START(msyncs);
    START(allocates);
    START(stats);
    START(faults);
    sent_to = new_socket();
    sent_from = slow_file("sent");
    START(sends);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "kinds") == 0) {
        wait_on_every_kind();
    } else if (strcmp(mode, "locks") == 0) {
        wait_on_file_locks();
    } else if (strcmp(mode, "handover") == 0) {
        hand_over();
    } else if (strcmp(mode, "renewals") == 0) {
        wait_long_and_briefly();
    } else if (strcmp(mode, "files") == 0 && argc > 2) {
        wait_on_files(argv[2]);
    } else if (strcmp(mode, "transfers") == 0) {
        wait_in_transfers();
    } else if (strcmp(mode, "spawns") == 0) {
        wait_on_spawned();
    } else if (strcmp(mode, "range") == 0) {
        START(locks_low);
    } else if (strcmp(mode, "child") == 0) {
        start_child("only_child", NULL);
        START(waits_for_any);
    } else if (strcmp(mode, "chroot") == 0) {
        start_child("flock_holder", hold_flock);
        START(flocks);
        must(chroot("."));
    } else {
        return 2;
    }
    announce_ready();
    rest();
}
