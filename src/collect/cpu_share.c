#include "collect/cpu_share.h"

#include <math.h>

/* Exponential decay, so that an early hour does not decide a later one. It is applied when the
 * counts grow, not at each sample: the kernel counts a long wait all at once, and the samples of
 * that wait must decay along with it. */
static const double RETAINED = 1 - 1.0 / 1024;

void cpu_share_update(struct cpu_share *share, struct thread_schedstat counts)
{
    const struct thread_schedstat *last = &share->last;
    /* Counts go back when another thread takes over the id. */
    if (last->timeslices && counts.ran >= last->ran && counts.queued >= last->queued) {
        share->ran += (double)(counts.ran - last->ran);
        share->queued += (double)(counts.queued - last->queued);
        share->counts_grew |= counts.ran > last->ran || counts.queued > last->queued;
    }
    share->last = counts;
}

void cpu_share_skip(struct cpu_share *share, struct thread_schedstat counts)
{
    share->last = counts;
}

void cpu_share_discount(struct cpu_share *share, int64_t queued)
{
    share->queued = fmax(0, share->queued - (double)queued);
}

static bool counts_as_running(const struct cpu_share *share, enum cpu_evidence evidence)
{
    if (evidence == EVIDENCE_QUEUED)
        return false;
    if (share->ran + share->queued <= 0)
        return evidence != EVIDENCE_WOKEN;
    double expected = share->ready * share->ran / (share->ran + share->queued);
    /* Evidence is followed while the totals differ from the kernel's by no more than chance. */
    double slack = 1 + sqrt(fmax(0, fmin(expected, share->ready - expected))) / 2;
    double offset = evidence == EVIDENCE_ON_CPU ? slack : evidence == EVIDENCE_WOKEN ? -slack : 0;
    return expected + offset - share->running >= 0.5;
}

static void decay(struct cpu_share *share)
{
    share->running *= RETAINED;
    share->ready *= RETAINED;
    share->ran *= RETAINED;
    share->queued *= RETAINED;
    share->counts_grew = false;
}

enum thread_state cpu_share_judge(struct cpu_share *share, enum cpu_evidence evidence)
{
    share->ready++;
    bool running = counts_as_running(share, evidence);
    share->running += running;
    if (share->counts_grew)
        decay(share);
    return running ? STATE_RUNNING : STATE_RUNNABLE;
}
