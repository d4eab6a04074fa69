#include "engine/native/wait_reader.h"

#include "collect/amendments.h"

#include <string.h>

static struct sleeper sleeper_of(const struct sampler *sampler, const struct sampled_thread *thread)
{
    return (struct sleeper){.collector = sampler->collector,
                            .target = sampler->target,
                            .tid = thread->files.tid,
                            .state = thread->activity.state,
                            .alone = sampler->dir.count == 1,
                            .call = &thread->call};
}

/* Leaves the thread's stamp as it is, so that the sampler too sees any change. */
static bool is_still_asleep(struct sampler *sampler, struct sampled_thread *thread)
{
    struct sched_stamp now;
    return task_read_stamp(&sampler->dir, &thread->files, &now) && now.hash == thread->stamp.hash;
}

static bool has_woken(struct sampled_thread *thread)
{
    struct wait_state *wait = &thread->wait;
    uint64_t timeslices = thread->stamp.counts.timeslices, before = wait->turns;
    bool by_stop = (thread->stop.reply && thread->requested_asleep) ||
                   (wait->turns_after_stop && timeslices <= wait->turns_after_stop);
    wait->turns = timeslices ? timeslices : thread->stamp.hash;
    wait->turns_after_stop = 0;
    return wait->turns != before && !by_stop;
}

void native_wait_end_fault(struct sampler *sampler, struct sampled_thread *thread)
{
    struct fault_watch *watch = &thread->wait.fault;
    struct sleeper sleeper = sleeper_of(sampler, thread);
    frame_id object = fault_watch_take(watch, &sleeper);
    if (!object)
        return;
    collector_amend_fault(sampler->collector, thread->index, watch->since, object);
    for (size_t i = 0; i < thread->deferred.count; i++) {
        struct run *run = &thread->deferred.runs[i];
        if (run->start >= watch->since && run->activity.wait.kind == WAIT_PAGE_FAULT)
            run->activity.wait.object = object;
    }
}

static void watch_fault(struct sampler *sampler, struct sampled_thread *thread,
                        const struct sleeper *sleeper)
{
    native_wait_end_fault(sampler, thread);
    fault_watch_arm(&thread->wait.fault, sleeper, thread->pending.start);
    thread->wait.fault.armed &= is_still_asleep(sampler, thread);
}

void native_wait_read(struct sampler *sampler, struct sampled_thread *thread)
{
    struct wait_state *wait = &thread->wait;
    struct sleeper sleeper = sleeper_of(sampler, thread);
    wait->woken |= has_woken(thread);
    wait->is_complete = false;
    wait->known = (struct known_wait){0};
    if (sleeper.state == STATE_STOPPED)
        return;
    /* The call is from an earlier stop, and its arguments may have changed. */
    if (!sampler->native->has_syscall_file)
        return;
    wait->known = wait_read(&sleeper);
    if (wait->known.wait.kind == WAIT_PAGE_FAULT)
        watch_fault(sampler, thread, &sleeper);
    else if (wait->known.needs_check && !is_still_asleep(sampler, thread))
        wait->known = wait_of_call(&thread->call);
}

void native_wait_refresh(struct sampler *sampler, struct sampled_thread *thread)
{
    if (!wait_is_due(&thread->wait.known, sampler->native->now) || !thread->wanted)
        return;
    struct sleeper sleeper = sleeper_of(sampler, thread);
    struct known_wait known = wait_read_again(&sleeper, &thread->wait.known);
    bool changed = memcmp(&known.wait, &thread->wait.known.wait, sizeof known.wait) != 0;
    if (changed && !is_still_asleep(sampler, thread))
        return;
    thread->wait.known = known;
    thread->wait.is_complete &= !changed;
}

void native_wait_note_stop(struct sampled_thread *thread, bool same_wait, uint64_t turns)
{
    struct wait_state *wait = &thread->wait;
    wait->turns_after_stop = turns + 1;
    wait->is_complete = false;
    if (same_wait)
        return;
    wait->woken = true;
    wait->known = thread->activity.state == STATE_STOPPED ? (struct known_wait){0}
                                                          : wait_of_call(&thread->call);
}
