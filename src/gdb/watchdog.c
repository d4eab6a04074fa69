#include "gdb/watchdog.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "gdb/release.h"
#include "target/thread.h"

/* In memory that both processes share. The births keep reused pids safe. */
struct watchdog {
    pid_t pid, owner, target;
    uint64_t target_birth;
    int owner_pipe; /* the owner's end of a pipe, which its death closes */

    _Atomic pid_t gdb; /* 0 while there is nothing to guard */
    _Atomic pid_t last_gdb;
    uint64_t gdb_birth;
    atomic_bool keep_stopped;
    _Atomic enum watchdog_action action;
};

static bool end_gdb_with(const struct watchdog *watchdog, pid_t gdb, int signal_number)
{
    int64_t deadline = clock_now() + 500 * MILLISECOND;
    for (bool sent = false; process_birth(gdb) == watchdog->gdb_birth && process_live_thread(gdb);
         sent = true) {
        if (!sent)
            kill(-gdb, signal_number);
        if (clock_now() > deadline)
            return false;
        clock_sleep(2 * MILLISECOND);
    }
    return true;
}

static void fire(struct watchdog *watchdog)
{
    pid_t gdb = atomic_exchange(&watchdog->gdb, 0);
    if (!gdb)
        return;
    atomic_store(&watchdog->action, WATCHDOG_BUSY);
    /* On SIGHUP gdb detaches, and hands on the signals that it was holding. */
    if (!end_gdb_with(watchdog, gdb, SIGHUP))
        end_gdb_with(watchdog, gdb, SIGKILL);
    struct error error;
    bool freed = atomic_load(&watchdog->keep_stopped) ||
                 process_birth(watchdog->target) != watchdog->target_birth ||
                 release_target(watchdog->target, &error);
    if (!freed)
        error_report(&error);
    atomic_store(&watchdog->action, freed ? WATCHDOG_FREED : WATCHDOG_FAILED);
}

static bool owner_is_stopped(const struct watchdog *watchdog)
{
    struct thread_stat stat;
    return thread_read_stat(watchdog->owner, watchdog->owner, &stat) && stat.state == 'T';
}

/* gdb has these two blocked, but whoever sends one wants it to end. */
static void honour_requests_to_quit(const struct watchdog *watchdog)
{
    const uint64_t requests = 1U << (SIGINT - 1) | 1U << (SIGTERM - 1);
    pid_t gdb = atomic_load(&watchdog->last_gdb);
    struct task_status status;
    if (gdb && task_read_status(gdb, &status) && status.shared_pending & requests &&
        process_birth(gdb) == watchdog->gdb_birth)
        kill(gdb, SIGHUP);
}

static _Noreturn void run_watchdog(struct watchdog *watchdog, int owner_pipe)
{
    while (!clock_wait(clock_now() + 100 * MILLISECOND, owner_pipe)) {
        if (atomic_load(&watchdog->gdb) && owner_is_stopped(watchdog))
            fire(watchdog);
        honour_requests_to_quit(watchdog);
    }
    fire(watchdog);
    _exit(0);
}

struct watchdog *watchdog_start(pid_t target, struct error *error)
{
    int ends[2];
    struct watchdog *watchdog =
        mmap(NULL, sizeof *watchdog, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (watchdog == MAP_FAILED || pipe2(ends, O_CLOEXEC) != 0) {
        error_errno(error, "cannot start the process that guards the target");
        return NULL;
    }
    watchdog->owner = getpid();
    watchdog->target = target;
    watchdog->target_birth = process_birth(target);
    watchdog->owner_pipe = ends[1];

    pid_t child = child_fork_helper("gdb-guardian", ends[0]);
    if (child == 0)
        run_watchdog(watchdog, ends[0]);
    if (child < 0)
        error_errno(error, "cannot start the process that guards the target");
    close(ends[0]);
    watchdog->pid = child;
    if (child > 0)
        return watchdog;
    watchdog_end(watchdog);
    return NULL;
}

void watchdog_end(struct watchdog *watchdog)
{
    if (!watchdog)
        return;
    close(watchdog->owner_pipe);
    int status = 0;
    if (watchdog->pid > 0)
        child_wait(watchdog->pid, clock_now() + 3 * SECOND, -1, &status);
    munmap(watchdog, sizeof *watchdog);
}

void watchdog_arm(struct watchdog *watchdog, pid_t gdb, bool keep_stopped)
{
    watchdog->gdb_birth = process_birth(gdb);
    atomic_store(&watchdog->keep_stopped, keep_stopped);
    atomic_store(&watchdog->action, WATCHDOG_IDLE);
    atomic_store(&watchdog->last_gdb, gdb);
    atomic_store(&watchdog->gdb, gdb);
}

void watchdog_keep_stopped(struct watchdog *watchdog)
{
    atomic_store(&watchdog->keep_stopped, true);
}

void watchdog_disarm(struct watchdog *watchdog)
{
    atomic_store(&watchdog->gdb, 0);
}

bool watchdog_has_fired(const struct watchdog *watchdog)
{
    return atomic_load(&watchdog->action) != WATCHDOG_IDLE;
}

enum watchdog_action watchdog_await_action(const struct watchdog *watchdog)
{
    int64_t deadline = clock_now() + SECOND;
    while (atomic_load(&watchdog->action) == WATCHDOG_BUSY && clock_now() < deadline)
        clock_sleep(2 * MILLISECOND);
    return atomic_load(&watchdog->action);
}
