#include "gdb/watchdog.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "gdb/release.h"
#include "gdb/sigstop.h"

/* In memory that both processes share. The births guard against reused pids. */
struct watchdog {
    pid_t pid, owner, target;
    uint64_t target_birth;
    int socket; /* the owner's end; its death closes it, which wakes the watchdog */

    _Atomic pid_t gdb; /* 0 while disarmed */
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
    /* On SIGHUP gdb detaches, and delivers the signals that it has intercepted. */
    if (!end_gdb_with(watchdog, gdb, SIGHUP))
        end_gdb_with(watchdog, gdb, SIGKILL);
    struct error error;
    bool released = atomic_load(&watchdog->keep_stopped) ||
                    process_birth(watchdog->target) != watchdog->target_birth ||
                    release_target(watchdog->target, &error);
    if (!released)
        error_report(&error);
    atomic_store(&watchdog->action, released ? WATCHDOG_RELEASED : WATCHDOG_FAILED);
}

/* gdb runs with SIGINT and SIGTERM blocked. If someone sends it one, a SIGHUP makes it quit. */
static void forward_quit_signals(const struct watchdog *watchdog)
{
    const uint64_t requests = 1U << (SIGINT - 1) | 1U << (SIGTERM - 1);
    pid_t gdb = atomic_load(&watchdog->last_gdb);
    struct task_status status;
    if (gdb && task_read_status(gdb, &status) && status.shared_pending & requests &&
        process_birth(gdb) == watchdog->gdb_birth)
        kill(gdb, SIGHUP);
}

static _Noreturn void run_watchdog(struct watchdog *watchdog, int socket)
{
    while (!clock_wait(clock_now() + 100 * MILLISECOND, socket)) {
        if (atomic_load(&watchdog->gdb) && sigstop_in_effect(watchdog->owner))
            fire(watchdog);
        forward_quit_signals(watchdog);
    }
    fire(watchdog);
    _exit(0);
}

struct watchdog *watchdog_start(pid_t target, struct error *error)
{
    struct watchdog *watchdog =
        mmap(NULL, sizeof *watchdog, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int socket = -1;
    pid_t child = -1;
    if (watchdog != MAP_FAILED) {
        watchdog->owner = getpid();
        watchdog->target = target;
        watchdog->target_birth = process_birth(target);
        child = child_start_helper("gdb-guardian", &socket);
    }
    if (child == 0)
        run_watchdog(watchdog, socket);
    if (child > 0) {
        watchdog->pid = child;
        watchdog->socket = socket;
        return watchdog;
    }
    error_errno(error, "cannot start the process that guards the target");
    if (watchdog != MAP_FAILED)
        munmap(watchdog, sizeof *watchdog);
    return NULL;
}

void watchdog_end(struct watchdog *watchdog)
{
    if (!watchdog)
        return;
    close(watchdog->socket);
    int status = 0;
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
