#include "engine/native/ready_share.h"

#include <math.h>

#include "base/clock.h"

/* In samples. Older ones decay, so that an error is not corrected long afterwards. */
static const double HISTORY_LENGTH = 1024;
static const double MIN_BIAS = 0.02;
/* Microseconds after the thread last ran. Later samples of a sleep are not corrected. */
static const int64_t RECENT = 10 * MILLISECOND / MICROSECOND;

enum {
    /* More would let one stack stand for bursts of work that are never sampled. */
    MAX_REPEATS = 3
};

void ready_share_count(struct ready_share *share, struct thread_schedstat counts,
                       const struct run *run)
{
    bool ready = state_is_ready(run->activity.state);
    uint64_t before = share->last;
    share->last = counts.ran + counts.queued;
    if (!before || share->last < before)
        return;
    if (share->last > before)
        share->changed_at = run->start + run->duration;
    /* The samples of a wait for a CPU must not decay before the kernel has counted it. */
    double retained =
        ready && share->last == before ? 1 : HISTORY_LENGTH / (HISTORY_LENGTH + run->weight);
    share->time = share->time * retained + (double)(share->last - before);
    share->elapsed = share->elapsed * retained + (double)run->duration * (double)MICROSECOND;
    share->samples = share->samples * retained + run->weight;
    share->ready = share->ready * retained + (ready ? run->weight : 0);
}

void ready_share_discount(struct ready_share *share, int64_t time)
{
    if (share->last)
        share->last += (uint64_t)time;
}

/* Whether the samples have this bias, by at least `weight`. With hysteresis: correction starts
 * beyond a standard deviation, and goes on until the bias is gone. */
static bool has_bias(struct ready_share *share, enum ready_bias bias, double weight)
{
    double true_share = fmin(1, share->time / share->elapsed);
    double deficit = true_share * share->samples - share->ready;
    double deviation = sqrt(share->samples * true_share * (1 - true_share));
    enum ready_bias direction = deficit > 0 ? BIAS_TOO_FEW : BIAS_TOO_MANY;
    if (fabs(deficit) > 2 + fmax(deviation, MIN_BIAS * share->samples))
        share->bias = direction;
    else if (direction != share->bias && fabs(deficit) > 1 + deviation / 2)
        share->bias = BIAS_NONE;
    return share->bias == bias && direction == bias && fabs(deficit) >= weight;
}

/* Only a thread that has just been woken may count as still asleep. The kernel counts a wait for a
 * CPU when that is over, so one that lasts would seem too long. */
static bool correct_ready(struct ready_share *share, struct run *run, bool may_correct)
{
    if (may_correct && run->activity.state == STATE_RUNNABLE &&
        run->activity.stack == share->last_wait.stack && share->changed_at > run->start &&
        has_bias(share, BIAS_TOO_MANY, run->weight)) {
        run->activity = share->last_wait;
        share->ready -= run->weight;
        return true;
    }
    share->last_ready = run->activity;
    share->repeats_left = MAX_REPEATS;
    return false;
}

bool ready_share_is_settled(const struct ready_share *share, int64_t time)
{
    return time - share->changed_at > RECENT;
}

static bool correct_wait(struct ready_share *share, struct run *run, bool may_correct)
{
    if (run->activity.state != STATE_SLEEPING && run->activity.state != STATE_DISK)
        return false;
    share->last_wait = run->activity;
    if (!may_correct || share->repeats_left == 0 || ready_share_is_settled(share, run->start) ||
        !has_bias(share, BIAS_TOO_FEW, run->weight))
        return false;
    run->activity = share->last_ready;
    share->repeats_left--;
    share->ready += run->weight;
    return true;
}

void ready_share_correct(struct ready_share *share, struct thread_schedstat counts, struct run *run,
                         bool one_round)
{
    ready_share_count(share, counts, run);
    /* Consecutive corrections would invent a stretch of time in one state. */
    bool may_correct = one_round && share->elapsed > 0 && !share->corrected_last;
    share->corrected_last = state_is_ready(run->activity.state)
                                ? correct_ready(share, run, may_correct)
                                : correct_wait(share, run, may_correct);
}
