#include "engine/trace/duty_cycle.h"

#include "base/random.h"

/* Switches a second: of one thread to be duty-cycled, and of all such threads together. */
static const double HOT_RATE = 2000;
static const double STARTING_RATE = 20000;
static const double STOPPING_RATE = 8000;

static const int64_t REVIEW_INTERVAL = 100 * MILLISECOND;
static const int64_t EARLY_REVIEW = 2 * MILLISECOND;
static const int64_t ON_PERIOD = 300 * MICROSECOND;
/* On periods that overrun are followed by longer off periods, within these bounds. */
static const int64_t OFF_TO_ON_RATIO = 30;
static const int64_t MIN_OFF_PERIOD = 20 * MILLISECOND;
static const int64_t MAX_OFF_PERIOD = 60 * MILLISECOND;

static bool is_hot(const struct sampled_thread *thread, int64_t span)
{
    return (double)thread->switches >= HOT_RATE * clock_seconds(span);
}

static void restart_count(struct duty_cycle *duty, int64_t now)
{
    for (size_t i = 0; i < duty->table->count; i++)
        duty->table->threads[i]->switches = 0;
    duty->counted_since = now;
    duty->on_time = 0;
}

enum duty_verdict duty_cycle_review(struct duty_cycle *duty, int64_t now)
{
    int64_t span = now - duty->counted_since;
    int64_t interval = duty->reviews_soon ? EARLY_REVIEW : (duty->active ? 5 : 1) * REVIEW_INTERVAL;
    if (span < interval || !duty->events->features->cpu_clocks)
        return DUTY_KEEP;
    duty->reviews_soon = false;
    double cycled = 0;
    double continuous = 0;
    bool shared = false;
    for (size_t i = 0; i < duty->table->count; i++) {
        const struct sampled_thread *thread = duty->table->threads[i];
        if (thread->duty_cycled) {
            cycled += (double)thread->switches;
        } else if (is_hot(thread, span)) {
            continuous += (double)thread->switches;
            shared |= thread->shares_events;
        }
    }
    if (continuous > STARTING_RATE * clock_seconds(span))
        return duty->active ? DUTY_STOP : shared ? DUTY_UNSHARE : DUTY_START;
    if (duty->active && cycled < STOPPING_RATE * clock_seconds(duty->on_time))
        return DUTY_STOP;
    restart_count(duty, now);
    return DUTY_KEEP;
}

static bool is_duty_cycled(const void *table, pid_t tid)
{
    const struct sampled_thread *thread = trace_threads_find(table, tid);
    return thread && thread->duty_cycled;
}

void duty_cycle_start(struct duty_cycle *duty, int64_t now)
{
    struct thread_table *table = duty->table;
    for (size_t i = 0; i < table->count; i++) {
        struct sampled_thread *thread = table->threads[i];
        thread->duty_cycled = is_hot(thread, now - duty->counted_since);
        thread->events_restored = false;
        time_account_reset_pattern(&thread->account);
    }
    /* Otherwise an on period on a busy machine lasts until another thread's time slice ends. */
    clock_request_short_slice();
    perf_events_set_kernel_frames(duty->events, false);
    perf_events_start_duty_cycle(duty->events, is_duty_cycled, table);
    duty->active = duty->on = true;
    table->on_from = now;
    table->on_until = INT64_MAX;
    restart_count(duty, now);
}

size_t duty_cycle_restore_events(struct duty_cycle *duty, bool *failed)
{
    size_t count = 0;
    for (size_t i = 0; i < duty->table->count && !*failed; i++) {
        struct sampled_thread *thread = duty->table->threads[i];
        if (thread->duty_cycled && !thread->events_restored) {
            thread->events_restored = true;
            *failed = !perf_events_add_thread(duty->events, thread->tid);
            count++;
        }
    }
    return count;
}

void duty_cycle_stop(struct duty_cycle *duty, int64_t now)
{
    for (size_t i = 0; i < duty->table->count; i++)
        duty->table->threads[i]->duty_cycled = false;
    duty->active = false;
    restart_count(duty, now);
}

int64_t duty_cycle_turn_on(struct duty_cycle *duty)
{
    struct thread_table *table = duty->table;
    perf_events_set_on(duty->events, true);
    int64_t now = clock_now();
    duty->total_off += now - table->on_until;
    duty->on = true;
    table->on_from = now;
    table->on_until = INT64_MAX;
    for (size_t i = 0; i < table->count; i++) {
        struct sampled_thread *thread = table->threads[i];
        if (!thread->duty_cycled)
            continue;
        trace_thread_begin_on_period(thread, now);
        /* It may be in the middle of a wait, which no record will tell of. */
        if (thread->account.wanted)
            trace_threads_read_sleeper(table, thread, false);
    }
    return now + ON_PERIOD;
}

void duty_cycle_turn_off(struct duty_cycle *duty)
{
    duty->table->on_until = clock_now();
    perf_events_set_on(duty->events, false);
    duty->on = false;
}

int64_t duty_cycle_end_period(struct duty_cycle *duty)
{
    struct thread_table *table = duty->table;
    for (size_t i = 0; i < table->count; i++)
        if (table->threads[i]->duty_cycled)
            trace_thread_end_on_period(table->threads[i], table->on_until);
    int64_t on = table->on_until - table->on_from;
    duty->on_time += on;
    duty->total_on += on;
    /* From the average, so that a period's weight does not depend on what happened in it. */
    duty->mean_on += (on - duty->mean_on) / 8;
    int64_t off = clock_earlier(duty->mean_on * OFF_TO_ON_RATIO, MAX_OFF_PERIOD);
    if (off < MIN_OFF_PERIOD)
        off = MIN_OFF_PERIOD;
    return table->on_until + (int64_t)((double)off * (0.5 + random_fraction(&duty->random)));
}
