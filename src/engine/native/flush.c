#include "engine/native/flush.h"

#include "base/clock.h"
#include "engine/native/dormancy.h"
#include "engine/native/sampler.h"

/* The kernel counts a wait for a CPU only when that is over. So a thread in state R still waits if
 * its counts lack most of the time of its pending samples. */
static bool is_still_queued(const struct sampler *sampler, const struct sampled_thread *thread)
{
    const struct thread_schedstat *counts = &thread->stamp.counts;
    double counted = thread->ready.last
                         ? (double)(counts->ran + counts->queued) - (double)thread->ready.last
                         : thread->cpu.ran + thread->cpu.queued;
    return sampler->native->stamp_file == TASK_SCHEDSTAT &&
           counted < (double)(thread->pending.duration * MICROSECOND) / 2;
}

/* The request for its registers stays, and serves its later samples. */
static void commit_without_registers(struct sampler *sampler, struct sampled_thread *thread)
{
    if (thread->stop.reply && thread->requested_asleep && thread->activity.stack) {
        native_thread_commit(sampler, thread);
        return;
    }
    if (is_still_queued(sampler, thread))
        thread->evidence = EVIDENCE_QUEUED;
    native_thread_commit_as(sampler, thread, FRAME_NAME_UNSAMPLED);
}

/* Its sleep is otherwise amended when it runs, which may be too late. */
static void end_sleep(struct sampler *sampler, struct sampled_thread *thread)
{
    native_thread_flush_deferred(sampler, thread);
    native_thread_amend_sleep(sampler, thread, sampler->collector->round_end - thread->woken_by);
    thread->woken_by = 0;
    thread->cached = false;
}

static void flush_thread(struct sampler *sampler, struct sampled_thread *thread, int64_t until)
{
    dormancy_catch_up(sampler, thread);
    if (sampler_has_pending(thread) && thread->pending.start < until)
        sampler_receive(sampler, thread);
    if (sampler_has_pending(thread) && thread->pending.start < until)
        commit_without_registers(sampler, thread);
    if (thread->cached && thread->woken_by)
        end_sleep(sampler, thread);
    if (thread->deferred.count && thread->deferred.runs[0].start < until)
        native_thread_flush_deferred(sampler, thread);
}

void native_flush(struct engine *engine, int64_t until)
{
    struct native *native = (struct native *)engine;
    for (size_t s = 0; s < native->sampler_count; s++)
        for (size_t i = 0; i < native->samplers[s]->thread_count; i++)
            flush_thread(native->samplers[s], &native->samplers[s]->threads[i], until);
}
