#include "gdb/release.h"

#include <signal.h>

#include "base/clock.h"
#include "base/hash.h"
#include "gdb/sigstop.h"
#include "target/thread.h"

#define RELEASE_LIMIT (2 * SECOND)
#define POLL_INTERVAL (20 * MILLISECOND)

enum {
    POLLS_FOR_CHILDREN = 3,
    NEWBORN_SECONDS = 3
};

/* From the pid of each target that could not be continued to its birth; 0 once it has been. This
 * outlives the sessions, so that release_confirm() can report at the end of the program. */
static struct int_map left_stopped;

static bool continue_child(pid_t child)
{
    if (sigstop_is_pending(child) || sigstop_in_effect(child))
        kill(child, SIGCONT);
    return false;
}

/* The child of a traced thread starts with a SIGSTOP, which gdb would have suppressed. */
static bool continue_children(pid_t pid, pid_t tid)
{
    return thread_has_young_child(pid, tid, NEWBORN_SECONDS, continue_child);
}

bool release_target(pid_t pid, struct error *error)
{
    uint64_t birth = process_birth(pid);
    int64_t deadline = clock_now() + RELEASE_LIMIT;
    /* /proc does not show a SIGSTOP that a thread has dequeued, so one SIGCONT is always sent. */
    bool stopped = true;
    for (int polls = 0; polls < POLLS_FOR_CHILDREN || (stopped && clock_now() < deadline);
         polls++) {
        if (stopped)
            kill(pid, SIGCONT);
        clock_sleep(POLL_INTERVAL);
        process_find_thread(pid, continue_children);
        stopped = process_birth(pid) == birth && sigstop_holds_any_thread(pid);
    }
    *int_map_slot(&left_stopped, (uint64_t)pid) = stopped ? birth : 0;
    if (!stopped)
        return true;
    error_set(error, "the target, %d, is still stopped, and wallprof could not continue it", pid);
    return error_cure(error, "continue it now: kill -CONT %d", pid);
}

bool release_confirm(struct error *error)
{
    bool all_running = true;
    for (size_t i = 0; i < left_stopped.count; i++) {
        pid_t pid = (pid_t)left_stopped.entries[i].key;
        uint64_t birth = left_stopped.entries[i].value;
        if (birth && process_birth(pid) == birth)
            all_running &= release_target(pid, error);
    }
    return all_running;
}
