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
struct guardian {
    pid_t pid, owner, target;
    uint64_t target_birth;
    int lifeline; /* the owner's end of a pipe, which its death closes */

    _Atomic pid_t gdb; /* 0 while there is nothing to guard */
    _Atomic pid_t last_gdb;
    uint64_t gdb_birth;
    atomic_bool keep_stopped;
    _Atomic enum guardian_action action;
};

static bool end_gdb_with(const struct guardian *guardian, pid_t gdb, int signal_number)
{
    int64_t deadline = clock_now() + 500 * MILLISECOND;
    for (bool sent = false; process_birth(gdb) == guardian->gdb_birth && process_live_thread(gdb);
         sent = true) {
        if (!sent)
            kill(-gdb, signal_number);
        if (clock_now() > deadline)
            return false;
        clock_sleep(2 * MILLISECOND);
    }
    return true;
}

static void rescue(struct guardian *guardian)
{
    pid_t gdb = atomic_exchange(&guardian->gdb, 0);
    if (!gdb)
        return;
    atomic_store(&guardian->action, GUARDIAN_AT_WORK);
    /* On SIGHUP gdb detaches, and hands on the signals that it was holding. */
    if (!end_gdb_with(guardian, gdb, SIGHUP))
        end_gdb_with(guardian, gdb, SIGKILL);
    struct error error;
    bool freed = atomic_load(&guardian->keep_stopped) ||
                 process_birth(guardian->target) != guardian->target_birth ||
                 release_target(guardian->target, &error);
    if (!freed)
        error_report(&error);
    atomic_store(&guardian->action, freed ? GUARDIAN_FREED : GUARDIAN_FAILED);
}

static bool owner_is_stopped(const struct guardian *guardian)
{
    struct thread_stat stat;
    return thread_read_stat(guardian->owner, guardian->owner, &stat) && stat.state == 'T';
}

/* gdb has these two blocked, but whoever sends one wants it to end. */
static void honour_requests_to_quit(const struct guardian *guardian)
{
    const uint64_t requests = 1U << (SIGINT - 1) | 1U << (SIGTERM - 1);
    pid_t gdb = atomic_load(&guardian->last_gdb);
    struct task_status status;
    if (gdb && task_read_status(gdb, &status) && status.shared_pending & requests &&
        process_birth(gdb) == guardian->gdb_birth)
        kill(gdb, SIGHUP);
}

static _Noreturn void stand_guard(struct guardian *guardian, int lifeline)
{
    while (!clock_wait(clock_now() + 100 * MILLISECOND, lifeline)) {
        if (atomic_load(&guardian->gdb) && owner_is_stopped(guardian))
            rescue(guardian);
        honour_requests_to_quit(guardian);
    }
    rescue(guardian);
    _exit(0);
}

struct guardian *guardian_start(pid_t target, struct error *error)
{
    int ends[2];
    struct guardian *guardian =
        mmap(NULL, sizeof *guardian, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (guardian == MAP_FAILED || pipe2(ends, O_CLOEXEC) != 0) {
        error_errno(error, "cannot start the process that guards the target");
        return NULL;
    }
    guardian->owner = getpid();
    guardian->target = target;
    guardian->target_birth = process_birth(target);
    guardian->lifeline = ends[1];

    pid_t child = child_fork_helper("gdb-guardian", ends[0]);
    if (child == 0)
        stand_guard(guardian, ends[0]);
    if (child < 0)
        error_errno(error, "cannot start the process that guards the target");
    close(ends[0]);
    guardian->pid = child;
    if (child > 0)
        return guardian;
    guardian_end(guardian);
    return NULL;
}

void guardian_end(struct guardian *guardian)
{
    if (!guardian)
        return;
    close(guardian->lifeline);
    int status = 0;
    if (guardian->pid > 0)
        child_wait(guardian->pid, clock_now() + 3 * SECOND, -1, &status);
    munmap(guardian, sizeof *guardian);
}

void guardian_watch(struct guardian *guardian, pid_t gdb, bool keep_stopped)
{
    guardian->gdb_birth = process_birth(gdb);
    atomic_store(&guardian->keep_stopped, keep_stopped);
    atomic_store(&guardian->action, GUARDIAN_IDLE);
    atomic_store(&guardian->last_gdb, gdb);
    atomic_store(&guardian->gdb, gdb);
}

void guardian_keep_stopped(struct guardian *guardian)
{
    atomic_store(&guardian->keep_stopped, true);
}

void guardian_relax(struct guardian *guardian)
{
    atomic_store(&guardian->gdb, 0);
}

bool guardian_stepped_in(const struct guardian *guardian)
{
    return atomic_load(&guardian->action) != GUARDIAN_IDLE;
}

enum guardian_action guardian_await_action(const struct guardian *guardian)
{
    int64_t deadline = clock_now() + SECOND;
    while (atomic_load(&guardian->action) == GUARDIAN_AT_WORK && clock_now() < deadline)
        clock_sleep(2 * MILLISECOND);
    return atomic_load(&guardian->action);
}
