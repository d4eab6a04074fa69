#include "engine/trace/wait_reader.h"

#include "base/clock.h"

/* A lock's holder is read again after an eighth of the wait's age, or after this at the latest. */
static const int64_t LATEST_HOLDER_READ = 100 * MILLISECOND;

static stack_id stack_of(const struct off_cpu *wait)
{
    return wait->from_proc.stack ? wait->from_proc.stack : wait->sampled.stack;
}

bool trace_wait_is_due(const struct sampled_thread *thread, int64_t horizon)
{
    const struct off_cpu *wait = &thread->wait;
    if (!thread->account.wanted || thread->duty_cycled || wait->woken_at > thread->since ||
        !stack_of(wait) || wait->object.read_at || horizon < wait->object.next_read)
        return false;
    return thread->phase == PHASE_UNKNOWN ||
           (thread->phase == PHASE_ASLEEP && horizon - thread->since >= PROC_READ_DELAY);
}

static bool read_state(const struct sampled_thread *thread, pid_t pid, enum thread_state *state)
{
    const struct off_cpu *wait = &thread->wait;
    struct thread_stat stat = {.state = 'S'};
    if (thread->phase == PHASE_ASLEEP && wait->has_exact_state) {
        *state = wait->sampled.state;
        return true;
    }
    /* Most waits are on a futex, for which the state makes no difference. */
    if (!lock_is_futex_wait(&wait->object.call) && !thread_read_stat(pid, thread->tid, &stat))
        return false;
    *state = state_of_letter(stat.state);
    return true;
}

/* False if it is not asleep. */
static bool read_first(struct sampled_thread *thread, struct sleeper *sleeper)
{
    struct wait_object *object = &thread->wait.object;
    pid_t pid = sleeper->target->pid;
    if (!thread_read_syscall(pid, thread->tid, &object->call) ||
        !read_state(thread, pid, &object->state))
        return false;
    sleeper->state = object->state;
    if (sleeper->state != STATE_SLEEPING && sleeper->state != STATE_DISK)
        return false;
    object->known = wait_read(sleeper);
    if (object->known.wait.kind == WAIT_PAGE_FAULT)
        fault_watch_arm(&thread->fault, sleeper,
                        (thread->since - sleeper->collector->origin) / MICROSECOND);
    return true;
}

void trace_wait_read(struct sampled_thread *thread)
{
    struct wait_object *object = &thread->wait.object;
    struct sleeper sleeper = trace_thread_sleeper(thread);
    int64_t now = clock_now(), age = now - thread->since;
    if (wait_is_due(&object->known, now)) {
        object->known = wait_read_again(&sleeper, &object->known);
    } else if (!object->is_known && !read_first(thread, &sleeper)) {
        object->next_read = now + age;
        return;
    }
    object->unconfirmed =
        wait_complete(sleeper.collector, sleeper.target, thread->tid, &object->call,
                      stack_of(&thread->wait), &object->known, NULL);
    object->read_at = clock_now();
    object->next_read = object->known.next_look ? object->known.next_look : INT64_MAX;
    if (wait_may_have_holder(&object->call, &object->known))
        object->next_read =
            clock_earlier(object->next_read, now + clock_earlier(age / 8, LATEST_HOLDER_READ));
}
