#include "engine/trace/track.h"

#include "base/clock.h"

/* A thread can be woken when it has resolved to sleep, yet is still on the CPU. */
static const int64_t EARLY_WAKING = 50 * MICROSECOND;
/* A thread that runs is met by the clock within this time. */
static const int64_t CLOCK_GAP = 2500 * MICROSECOND;
static const int64_t PEEK_AFTER = 2 * MILLISECOND;
static const int64_t POST_EVERY = 200 * MILLISECOND;

static void enter(struct track *track, enum track_phase phase, int64_t time)
{
    track->phase = phase;
    track->since = time;
}

static void book_running(struct track *track, struct books *books, int64_t end)
{
    ledger_add(&track->ledger, books, &(struct span){.kind = SPAN_RUNNING, .end = end});
}

static bool peek_holds(const struct off_cpu *wait, int64_t end)
{
    return wait->peeked.stack && wait->peeked_at <= end;
}

static struct activity wait_activity(const struct track *track, int64_t end)
{
    const struct off_cpu *wait = &track->wait;
    /* Of short waits, peeks would meet the longer ones more often, and so skew the estimates. */
    bool fair = end - track->since >= MEDIUM_WAIT || track->phase == PHASE_UNSEEN;
    if (fair && peek_holds(wait, end))
        return wait->peeked;
    return wait->sampled.stack ? wait->sampled : (struct activity){.state = STATE_SLEEPING};
}

static void book_wait(struct track *track, struct books *books, int64_t end)
{
    const struct off_cpu *wait = &track->wait;
    struct span span = {.kind = SPAN_PREEMPTED,
                        .length = end - track->since,
                        .activity = wait_activity(track, end)};
    if (track->phase == PHASE_ASLEEP || wait->woken_at || peek_holds(wait, end)) {
        span.kind = SPAN_ASLEEP;
        span.end = wait->woken_at ? clock_earlier(wait->woken_at, end) : end;
        span.waker_name = wait->waker.name;
        span.activity.waker = wait->waker.stack ? wait->waker.stack : wait->waker.name;
        if (wait->posted && span.activity.waker)
            ledger_amend(&track->ledger, books, track->since, span.activity.waker);
        ledger_add(&track->ledger, books, &span);
        span.kind = SPAN_WOKEN;
    }
    span.end = end;
    span.activity.state = STATE_RUNNABLE;
    ledger_add(&track->ledger, books, &span);
}

static bool is_unknown(const struct track *track, int64_t time)
{
    return track->phase == PHASE_UNSEEN && !track->wait.woken_at && !peek_holds(&track->wait, time);
}

static void book_until(struct track *track, struct books *books, int64_t end)
{
    if (track->phase == PHASE_RUNNING)
        book_running(track, books, end);
    else if (track->phase == PHASE_DARK && track->wait.peeked.stack)
        ledger_post(&track->ledger, books, end, &track->wait.peeked);
    else if (track->phase == PHASE_DARK)
        ledger_stretch(&track->ledger, books, end);
    else if (is_unknown(track, end) && !track->blinks)
        ledger_post(&track->ledger, books, end, &(struct activity){.stack = books->unsampled});
    else
        book_wait(track, books, end);
}

void track_on_cpu(struct track *track, struct books *books, int64_t time)
{
    if (track->phase == PHASE_RUNNING)
        return;
    book_until(track, books, time);
    track->wait = (struct off_cpu){0};
    enter(track, PHASE_RUNNING, time);
}

void track_off_cpu(struct track *track, struct books *books, int64_t time, bool preempted)
{
    if (track->phase == PHASE_PREEMPTED || track->phase == PHASE_ASLEEP)
        return;
    struct off_cpu *wait = &track->wait;
    /* Copying its stack kept it on the CPU, when it would have been asleep. */
    if (!preempted && wait->sampled_at)
        time = clock_earlier(time, wait->sampled_at > track->ledger.end ? wait->sampled_at
                                                                        : track->ledger.end);
    book_running(track, books, time);
    wait->peeked.stack = 0;
    wait->peeked_at = 0;
    if (preempted || wait->woken_at < time - EARLY_WAKING) {
        wait->woken_at = 0;
        wait->waker = (struct waker){0};
    }
    enter(track, preempted ? PHASE_PREEMPTED : PHASE_ASLEEP, time);
}

void track_woken(struct track *track, int64_t time, struct waker waker)
{
    struct off_cpu *wait = &track->wait;
    if (track->phase == PHASE_PREEMPTED)
        return;
    /* One wake-up can make two records, in either order, of which one has the waker's stack. */
    bool repeated = track->phase == PHASE_ASLEEP
                        ? wait->woken_at > track->since
                        : time - wait->woken_at < EARLY_WAKING && waker.name == wait->waker.name;
    if (!repeated)
        wait->woken_at = time;
    if (!repeated || waker.stack)
        wait->waker = waker;
}

void track_seen_running(struct track *track, struct books *books, int64_t time,
                        const struct activity *activity)
{
    track->seen_running_at = time;
    if (track->blinks) {
        if (activity->stack)
            ledger_witness(&track->ledger, books, activity);
        return;
    }
    if (track->phase == PHASE_UNSEEN) {
        track->wait = (struct off_cpu){0};
        track->phase = PHASE_RUNNING;
    }
    if (track->phase != PHASE_RUNNING)
        return;
    if (activity->stack)
        ledger_witness(&track->ledger, books, activity);
    book_running(track, books, time);
}

bool track_wants_peek(const struct track *track, int64_t now)
{
    const struct off_cpu *wait = &track->wait;
    if (!track->ledger.wanted || track->blinks || wait->peeked.stack ||
        wait->woken_at > track->since)
        return false;
    /* One that failed is tried again, ever more seldom. */
    if (wait->peeked_at && now - wait->peeked_at < wait->peeked_at - track->since)
        return false;
    if (track->phase != PHASE_ASLEEP)
        return track->phase == PHASE_UNSEEN;
    return now - track->since >= PEEK_AFTER && (!wait->sampled.stack || wait->sampled_short);
}

void track_darken(struct track *track, struct books *books, int64_t time)
{
    if (is_unknown(track, time) && time - track->seen_running_at < CLOCK_GAP)
        track->phase = PHASE_RUNNING;
    bool slept_throughout =
        track->phase == PHASE_UNSEEN && !track->wait.woken_at && peek_holds(&track->wait, time);
    book_until(track, books, time);
    if (!slept_throughout)
        track->wait.peeked.stack = 0;
    enter(track, PHASE_DARK, time);
}

void track_glimpse(struct track *track, struct books *books, int64_t time)
{
    book_until(track, books, time);
    ledger_mark(&track->ledger);
    track->wait = (struct off_cpu){0};
    enter(track, PHASE_UNSEEN, time);
}

void track_advance(struct track *track, struct books *books, int64_t horizon)
{
    if (track->blinks)
        return;
    if (track->phase == PHASE_RUNNING) {
        book_running(track, books, horizon);
        return;
    }
    int64_t unbooked = horizon - track->ledger.end;
    if (unbooked < POST_EVERY || unbooked < books->slice || track->phase == PHASE_PREEMPTED ||
        track->wait.woken_at)
        return;
    struct activity activity = wait_activity(track, horizon);
    if (activity.stack) {
        ledger_post(&track->ledger, books, horizon, &activity);
        track->wait.posted = true;
    }
}

void track_settle(struct track *track, struct books *books, int64_t time)
{
    book_until(track, books, time);
    ledger_flush(&track->ledger, books);
    track->wait = (struct off_cpu){0};
    enter(track, PHASE_UNSEEN, time);
}
