#include "format/text/perf_timeline.h"

static void forget_times(struct import *import, const char *reason)
{
    profile_forget_times(import->profile);
    profile_note(import->profile, "the times of the samples were left out: %s", reason);
}

static void make_room(struct import *import, struct thread *thread, int64_t start)
{
    struct run *last = thread->run_count ? &thread->runs[thread->run_count - 1] : NULL;
    if (import->budget.run_count >= PERF_MOST_TIMED_RUNS)
        forget_times(import, "there are too many");
    else if (start < (last ? last->start : 0))
        forget_times(import, "some are missing or out of order");
    else if (last && last->start + last->duration > start)
        last->duration = start - last->start;
}

void perf_timeline_add(struct import *import, size_t thread, const struct run *run)
{
    struct profile *profile = import->profile;
    if (profile->traits & HAS_TIMES)
        make_room(import, &profile->threads[thread], run->start);
    if (run->start >= 0 && run->start + run->duration > profile->meta.duration)
        profile->meta.duration = run->start + run->duration;
    import_run(import, thread, run);
}
