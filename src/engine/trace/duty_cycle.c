#include "engine/trace/duty_cycle.h"

#include "base/clock.h"
#include "base/random.h"

/* Switches a second: of a thread that is worth blinking, and of all such threads together. */
static const double HOT_RATE = 2000;
static const double STARTING_RATE = 20000;
static const double STOPPING_RATE = 8000;

static const int64_t REVIEW_EVERY = 100 * MILLISECOND;
static const int64_t GLIMPSE = 300 * MICROSECOND;
/* A glimpse that overran is followed by a longer darkness, within these bounds. */
static const int64_t DARK_FOR_EACH_LIT = 30;
static const int64_t LEAST_DARKNESS = 20 * MILLISECOND;
static const int64_t MOST_DARKNESS = 60 * MILLISECOND;

static bool is_hot(const struct track *track, int64_t span)
{
    return (double)track->switches >= HOT_RATE * clock_seconds(span);
}

static void restart_count(struct blinker *blinker, int64_t now)
{
    for (size_t i = 0; i < blinker->crew->count; i++)
        blinker->crew->tracks[i]->switches = 0;
    blinker->counted_since = now;
    blinker->lit_time = 0;
}

enum blinker_verdict blinker_review(struct blinker *blinker, int64_t now)
{
    int64_t span = now - blinker->counted_since;
    if (span < (blinker->active ? 5 : 1) * REVIEW_EVERY || !blinker->tap->abilities->cpu_clocks)
        return BLINKER_CARRY_ON;
    double glimpsed = 0;
    double followed = 0;
    bool shared = false;
    for (size_t i = 0; i < blinker->crew->count; i++) {
        const struct track *track = blinker->crew->tracks[i];
        if (track->blinks) {
            glimpsed += (double)track->switches;
        } else if (is_hot(track, span)) {
            followed += (double)track->switches;
            shared |= track->shares_events;
        }
    }
    if (followed > STARTING_RATE * clock_seconds(span))
        return blinker->active ? BLINKER_STOP : shared ? BLINKER_UNSHARE : BLINKER_START;
    if (blinker->active && glimpsed < STOPPING_RATE * clock_seconds(blinker->lit_time))
        return BLINKER_STOP;
    restart_count(blinker, now);
    return BLINKER_CARRY_ON;
}

static bool blinks(const void *crew, pid_t tid)
{
    const struct track *track = crew_find(crew, tid);
    return track && track->blinks;
}

void blinker_start(struct blinker *blinker, int64_t now)
{
    struct crew *crew = blinker->crew;
    for (size_t i = 0; i < crew->count; i++) {
        struct track *track = crew->tracks[i];
        track->blinks = is_hot(track, now - blinker->counted_since);
        track->tapped_again = false;
        ledger_mark(&track->ledger);
    }
    /* Or a glimpse on a busy machine lasts until some other thread's turn is over. */
    clock_ask_for_punctuality();
    tap_set_deep(blinker->tap, false);
    tap_start_blinking(blinker->tap, blinks, crew);
    blinker->active = blinker->lit = true;
    crew->lit_from = now;
    crew->lit_until = INT64_MAX;
    restart_count(blinker, now);
}

size_t blinker_tap_again(struct blinker *blinker, bool *failed)
{
    size_t count = 0;
    for (size_t i = 0; i < blinker->crew->count && !*failed; i++) {
        struct track *track = blinker->crew->tracks[i];
        if (track->blinks && !track->tapped_again) {
            track->tapped_again = true;
            *failed = !tap_add_thread(blinker->tap, track->tid);
            count++;
        }
    }
    return count;
}

void blinker_stop(struct blinker *blinker, int64_t now)
{
    for (size_t i = 0; i < blinker->crew->count; i++)
        blinker->crew->tracks[i]->blinks = false;
    blinker->active = false;
    restart_count(blinker, now);
}

int64_t blinker_light(struct blinker *blinker)
{
    struct crew *crew = blinker->crew;
    tap_light(blinker->tap, true);
    int64_t now = clock_now();
    blinker->all_dark += now - crew->lit_until;
    blinker->lit = true;
    crew->lit_from = now;
    crew->lit_until = INT64_MAX;
    for (size_t i = 0; i < crew->count; i++) {
        struct track *track = crew->tracks[i];
        if (!track->blinks)
            continue;
        track_glimpse(track, &crew->books, now);
        /* It may be in the middle of a wait, which no record will tell of. */
        if (track->ledger.wanted)
            crew_peek_at(crew, track, false);
    }
    return now + GLIMPSE;
}

void blinker_turn_off(struct blinker *blinker)
{
    blinker->crew->lit_until = clock_now();
    tap_light(blinker->tap, false);
    blinker->lit = false;
}

int64_t blinker_darken(struct blinker *blinker)
{
    struct crew *crew = blinker->crew;
    for (size_t i = 0; i < crew->count; i++)
        if (crew->tracks[i]->blinks)
            track_darken(crew->tracks[i], &crew->books, crew->lit_until);
    int64_t lit = crew->lit_until - crew->lit_from;
    blinker->lit_time += lit;
    blinker->all_lit += lit;
    /* By the mean, as each glimpse must have the same weight whatever happened in it. */
    blinker->usual_lit += (lit - blinker->usual_lit) / 8;
    int64_t darkness = clock_earlier(blinker->usual_lit * DARK_FOR_EACH_LIT, MOST_DARKNESS);
    if (darkness < LEAST_DARKNESS)
        darkness = LEAST_DARKNESS;
    return crew->lit_until +
           (int64_t)((double)darkness * (0.5 + random_fraction(&blinker->random)));
}
