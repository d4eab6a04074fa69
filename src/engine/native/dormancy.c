#include "engine/native/dormancy.h"

/* A round that a thread sleeps through earns it a credit, and a turn on a CPU costs one. */
enum {
    CREDIT_TO_OPEN = 16, /* opening a watch costs about as much as so many reads */
    MAX_CREDIT = 64,
    OPENS_PER_ROUND = 8, /* so that no round takes much longer than the others */
};

static void close_watch(struct native *native, struct sampled_thread *thread)
{
    native->spare_watches += thread->files.watch.control != NULL;
    switch_watch_close(&thread->files.watch);
    thread->dormancy.credit = 0;
}

static void open_watch(struct sampler *sampler, struct sampled_thread *thread)
{
    struct native *native = sampler->native;
    native->watches_opened++;
    if (task_watch_sleeper(&sampler->dir, &thread->files))
        native->spare_watches--;
    else
        thread->dormancy.credit = 0;
}

/* Whether each further sample of this sleep would be just like its last. */
static bool is_settled(const struct sampler *sampler, const struct sampled_thread *thread)
{
    if (!thread->cached || thread->gone || thread->woken_by || thread->deferred.count ||
        oneshot_is_open(&thread->perf.event))
        return false;
    return !thread->wanted || thread->exiting ||
           (thread->wait.is_complete && !state_is_ready(thread->activity.state) &&
            ready_share_is_settled(&thread->ready, sampler->collector->round_start));
}

void dormancy_update(struct sampler *sampler, struct sampled_thread *thread, uint64_t turns,
                     int64_t due)
{
    struct native *native = sampler->native;
    struct dormancy *dormancy = &thread->dormancy;
    if (turns > dormancy->credit)
        close_watch(native, thread);
    else
        dormancy->credit -= turns;
    if (turns || !is_settled(sampler, thread))
        return;
    dormancy->credit += dormancy->credit < MAX_CREDIT;
    if (!thread->files.watch.control && dormancy->credit >= CREDIT_TO_OPEN &&
        native->spare_watches && native->watches_opened < OPENS_PER_ROUND)
        open_watch(sampler, thread);
    if (!switch_watch_is_quiet(&thread->files.watch) ||
        thread->files.stamp.hash != thread->stamp.hash)
        return;
    dormancy->until = due;
    dormancy->watch = thread->files.watch;
    dormancy->committed = (struct round_count){
        sampler->collector->round_end, sampler->rounds.weight + sampler->collector->round_weight};
}

void dormancy_catch_up(struct sampler *sampler, struct sampled_thread *thread)
{
    struct dormancy *dormancy = &thread->dormancy;
    if (!dormancy->until || sampler->rounds.weight <= dormancy->committed.weight)
        return;
    uint64_t weight = sampler->rounds.weight - dormancy->committed.weight;
    struct run run = {.activity = thread->activity,
                      .start = dormancy->committed.end,
                      .duration = sampler->rounds.end - dormancy->committed.end,
                      .weight = (double)weight};
    run.activity.wait = thread->wait.complete;
    dormancy->committed = sampler->rounds;
    dormancy->credit =
        weight < MAX_CREDIT - dormancy->credit ? dormancy->credit + weight : MAX_CREDIT;
    if (!thread->wanted || thread->exiting)
        return;
    ready_share_count(&thread->ready, thread->cpu.last, &run);
    collector_add(sampler->collector, (struct sample){thread->index, run});
}

void dormancy_end(struct sampler *sampler, struct sampled_thread *thread)
{
    dormancy_catch_up(sampler, thread);
    thread->dormancy.until = 0;
}

void dormancy_release(struct sampler *sampler, struct sampled_thread *thread)
{
    dormancy_end(sampler, thread);
    close_watch(sampler->native, thread);
}
