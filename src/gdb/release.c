#include "gdb/release.h"

#include <signal.h>

#include "base/clock.h"
#include "gdb/sigstop.h"
#include "target/thread.h"

#define RELEASE_LIMIT (2 * SECOND)
#define POLL_INTERVAL (20 * MILLISECOND)

enum {
    POLLS_FOR_CHILDREN = 3,
    NEWBORN_SECONDS = 3
};

/* The target that could not be continued, if any. */
static struct {
    pid_t pid;
    uint64_t birth;
} stuck;

static bool continue_child(pid_t child)
{
    if (sigstop_is_pending(child) || sigstop_in_effect(child))
        kill(child, SIGCONT);
    return false;
}

/* The child of a traced thread starts with a SIGSTOP, which gdb would have taken away. */
static bool continue_children(pid_t pid, pid_t tid)
{
    return thread_has_young_child(pid, tid, NEWBORN_SECONDS, continue_child);
}

bool release_target(pid_t pid, struct error *error)
{
    uint64_t birth = process_birth(pid);
    int64_t deadline = clock_now() + RELEASE_LIMIT;
    /* A thread can have a SIGSTOP in hand, which /proc does not show. So one is always sent. */
    bool held = true;
    for (int look = 0; look < POLLS_FOR_CHILDREN || (held && clock_now() < deadline); look++) {
        if (held)
            kill(pid, SIGCONT);
        clock_sleep(POLL_INTERVAL);
        process_find_thread(pid, continue_children);
        held = process_birth(pid) == birth && sigstop_holds_any_thread(pid);
    }
    stuck.pid = held ? pid : 0;
    stuck.birth = birth;
    if (!held)
        return true;
    error_set(error, "the target, %d, is still stopped, and wallprof could not continue it", pid);
    return error_cure(error, "continue it now: kill -CONT %d", pid);
}

bool release_confirm(struct error *error)
{
    return !stuck.pid || process_birth(stuck.pid) != stuck.birth ||
           release_target(stuck.pid, error);
}
