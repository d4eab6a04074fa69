#include "engine/trace/rate_limiter.h"

#include <math.h>

#include "base/clock.h"
#include "base/random.h"

/* Stacks a second: up to the first all are taken, and above it as many as the second. */
static const double MAX_FULL_RATE = 12000;
static const double SAMPLED_RATE = 3000;

static const int64_t SMOOTHING = 50 * MILLISECOND;
static const int64_t HOLD_TIME = 250 * MILLISECOND;
static const int64_t FULL_PERIOD = 10 * MILLISECOND;
/* Short enough that every wait of MEDIUM_WAIT is met, and its stack read through /proc. */
static const int64_t SAMPLING_PERIOD = 4 * MILLISECOND;

void rate_limiter_observe(struct rate_limiter *limiter, int64_t now, uint64_t count)
{
    int64_t elapsed = now - limiter->last_time;
    if (elapsed <= 0)
        return;
    double rate = (double)(count - limiter->last_count) / clock_seconds(elapsed);
    limiter->rate += (rate - limiter->rate) * -expm1(-(double)elapsed / (double)SMOOTHING);
    limiter->last_time = now;
    limiter->last_count = count;

    if (limiter->rate > MAX_FULL_RATE)
        limiter->sampling = limiter->ever_sampled = true;
    if (limiter->rate > 0.75 * MAX_FULL_RATE)
        limiter->low_since = now;
    else if (now - limiter->low_since >= HOLD_TIME)
        limiter->sampling = false;
}

struct limiter_period rate_limiter_next(struct rate_limiter *limiter)
{
    if (!limiter->sampling)
        return (struct limiter_period){.on = FULL_PERIOD};
    if (limiter->rate <= SAMPLED_RATE)
        return (struct limiter_period){.on = SAMPLING_PERIOD};
    double on = (double)SAMPLING_PERIOD * SAMPLED_RATE / limiter->rate;
    double off = ((double)SAMPLING_PERIOD - on) * (0.5 + random_fraction(&limiter->random));
    return (struct limiter_period){.on = (int64_t)on, .off = (int64_t)off};
}
