#include "engine/trace/rate_limiter.h"

#include <math.h>

#include "base/clock.h"
#include "base/random.h"

/* Stacks a second: up to the first all are taken, and above it as many as the second. */
static const double HIGHEST_FULL_RATE = 12000;
static const double SAMPLED_RATE = 3000;

static const int64_t SMOOTHING = 50 * MILLISECOND;
static const int64_t CALM_NEEDED = 250 * MILLISECOND;
static const int64_t FULL_CYCLE = 10 * MILLISECOND;
/* Short enough that every wait of MEDIUM_WAIT is met, and its stack read through /proc. */
static const int64_t SAMPLING_CYCLE = 4 * MILLISECOND;

void pacer_observe(struct pacer *pacer, int64_t now, uint64_t count)
{
    int64_t elapsed = now - pacer->last_time;
    if (elapsed <= 0)
        return;
    double rate = (double)(count - pacer->last_count) / clock_seconds(elapsed);
    pacer->rate += (rate - pacer->rate) * -expm1(-(double)elapsed / (double)SMOOTHING);
    pacer->last_time = now;
    pacer->last_count = count;

    if (pacer->rate > HIGHEST_FULL_RATE)
        pacer->sampling = pacer->ever_sampled = true;
    if (pacer->rate > 0.75 * HIGHEST_FULL_RATE)
        pacer->calm_since = now;
    else if (now - pacer->calm_since >= CALM_NEEDED)
        pacer->sampling = false;
}

struct cycle pacer_next(struct pacer *pacer)
{
    if (!pacer->sampling)
        return (struct cycle){.open = FULL_CYCLE};
    if (pacer->rate <= SAMPLED_RATE)
        return (struct cycle){.open = SAMPLING_CYCLE};
    double open = (double)SAMPLING_CYCLE * SAMPLED_RATE / pacer->rate;
    double closed = ((double)SAMPLING_CYCLE - open) * (0.5 + random_fraction(&pacer->random));
    return (struct cycle){.open = (int64_t)open, .closed = (int64_t)closed};
}
