#include "tui/model/diagnosis.h"

enum {
    /* Stacks and runs. The findings of so many take tens of milliseconds at most. */
    LARGEST_QUICK_PROFILE = 50000
};

static void drop_results(struct diagnosis *diagnosis)
{
    if (diagnosis->has_findings)
        findings_close(&diagnosis->findings);
    if (diagnosis->has_stalls)
        stalls_free(&diagnosis->stalls);
    diagnosis->has_findings = diagnosis->has_stalls = false;
}

void diagnosis_close(struct diagnosis *diagnosis)
{
    drop_results(diagnosis);
    time_judge_free(diagnosis->judge);
    *diagnosis = (struct diagnosis){0};
}

/* The viewer interns what is typed, so equal texts have equal addresses. */
static bool same_filters(const struct view_options *a, const struct view_options *b)
{
    bool same_frames =
        a->kernel == b->kernel && a->wakers == b->wakers && a->wait_objects == b->wait_objects;
    return a->threads.match == b->threads.match && a->threads.exclude == b->threads.exclude &&
           a->on_cpu == b->on_cpu && a->off_cpu == b->off_cpu && a->from == b->from &&
           a->to == b->to && a->hide_idle == b->hide_idle && a->focus == b->focus &&
           a->ignore == b->ignore && (same_frames || (!a->focus && !a->ignore));
}

void diagnosis_follow(struct diagnosis *diagnosis, const struct profile *profile,
                      const struct view_options *options)
{
    if (profile != diagnosis->profile)
        diagnosis_close(diagnosis);
    else if (!same_filters(&diagnosis->options, options))
        drop_results(diagnosis);
    diagnosis->profile = profile;
    diagnosis->options = *options;
}

struct time_judge *diagnosis_judge(struct diagnosis *diagnosis)
{
    if (!diagnosis->judge && diagnosis->has_findings)
        return diagnosis->findings.judge;
    if (!diagnosis->judge)
        diagnosis->judge = time_judge_new(diagnosis->profile);
    return diagnosis->judge;
}

const struct stall_list *diagnosis_stalls(struct diagnosis *diagnosis)
{
    if (diagnosis->has_findings)
        return &diagnosis->findings.stalls;
    if (!diagnosis->has_stalls)
        diagnosis->stalls =
            stalls_find(diagnosis_judge(diagnosis), &diagnosis->options, DEFAULT_STALL);
    diagnosis->has_stalls = true;
    return &diagnosis->stalls;
}

const struct findings *diagnosis_findings(struct diagnosis *diagnosis, struct error *error)
{
    if (!diagnosis->has_findings)
        diagnosis->has_findings =
            findings_open(&diagnosis->findings, diagnosis->profile, &diagnosis->options, error);
    return diagnosis->has_findings ? &diagnosis->findings : NULL;
}

const struct findings *diagnosis_findings_if_quick(struct diagnosis *diagnosis)
{
    const struct profile *profile = diagnosis->profile;
    size_t size = profile->stack_count;
    for (size_t i = 0; i < profile->thread_count; i++)
        size += profile->threads[i].run_count;
    struct error error;
    bool quick = diagnosis->has_findings || size <= LARGEST_QUICK_PROFILE;
    return quick ? diagnosis_findings(diagnosis, &error) : NULL;
}
