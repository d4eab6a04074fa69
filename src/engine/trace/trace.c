#include "engine/trace/trace.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "engine/trace/duty_cycle.h"
#include "engine/trace/rate_limiter.h"

#define FRAME_NAME_LOST "[events lost]"

/* While threads blink, the others' records are read this often. */
static const int64_t DARK_CYCLE = 5 * MILLISECOND;

enum {
    MOST_TAPPINGS = 4
};

struct tracer {
    struct engine base;
    const struct engine_config *config;
    struct collector *collector;
    struct abilities abilities;
    struct tap tap;
    struct crew crew;
    struct pacer pacer;
    struct blinker blinker;

    bool tapped, following;
    int64_t horizon; /* the records up to here have been read */
    struct cycle cycle;
    bool window_open;
    int64_t next_step, next_glimpse;
    bool wants_new_tap;
    int64_t unshared_at;

    uint64_t lost;
    int64_t blind, suspended;
};

static bool open_tap(struct tracer *tracer, struct error *error)
{
    tracer->tapped = tap_open(&tracer->tap, &tracer->abilities, tracer->crew.target->pid,
                              tracer->config->wakers, tracer->crew.stacks.kernel.count > 0, error);
    crew_set_sharing(&tracer->crew, false);
    return tracer->tapped;
}

static void close_tap(struct tracer *tracer)
{
    if (tracer->tapped)
        tap_close(&tracer->tap);
    if (tracer->blinker.active)
        blinker_stop(&tracer->blinker, tracer->horizon);
    tracer->tapped = tracer->following = tracer->window_open = false;
}

static void set_window(struct tracer *tracer, bool open)
{
    if (tracer->window_open != open)
        stream_pause(&tracer->tap.stream, CHANNEL_SWITCHES, !open);
    tracer->window_open = open;
}

/* Begins the recording, or takes it up again. */
static bool follow(struct tracer *tracer, struct error *error)
{
    if (!tracer->tapped && !open_tap(tracer, error))
        return false;
    struct crew *crew = &tracer->crew;
    stream_skip(&tracer->tap.stream);
    int64_t now = clock_now();
    stacks_survey_mappings(&crew->stacks);
    stream_pause(&tracer->tap.stream, CHANNEL_CLOCK, false);
    set_window(tracer, true);

    if (crew->books.collector) {
        bool was_away = !tracer->wants_new_tap;
        tracer->suspended += was_away ? now - tracer->horizon : 0;
        crew_interrupt(crew, tracer->horizon, now, was_away ? NULL : FRAME_NAME_UNSAMPLED);
    } else {
        books_init(&crew->books, tracer->collector);
    }
    crew_survey(crew, now);
    tracer->horizon = tracer->next_step = tracer->pacer.last_time = now;
    tracer->cycle = (struct cycle){0};
    tracer->following = true;
    tracer->wants_new_tap = false;
    blinker_stop(&tracer->blinker, now);
    return true;
}

static void read_records(struct tracer *tracer)
{
    struct stream *stream = &tracer->tap.stream;
    struct crew *crew = &tracer->crew;
    tracer->horizon = stream_begin(stream);
    struct record record;
    for (enum channel channel; stream_next(stream, &record, &channel);) {
        /* What a paused ring drops is reported as lost too. Of the switches' stacks, those that
         * are missing are counted in another way. */
        if (record.kind != RECORD_LOST)
            crew_handle(crew, &record);
        else if (channel == CHANNEL_TIMELINE)
            tracer->lost += record.count;
    }
    if (!stream_end(stream, &tracer->lost)) {
        int64_t now = clock_now();
        stacks_survey_mappings(&crew->stacks);
        crew_interrupt(crew, tracer->horizon, now, FRAME_NAME_LOST);
        crew_survey(crew, now);
        tracer->blind += now - tracer->horizon;
        tracer->horizon = now;
        /* Births were missed, and so who has inherited whose events. */
        crew_set_sharing(crew, true);
        tracer->wants_new_tap |= tracer->blinker.active;
    }
    crew_advance(crew, tracer->horizon);
}

static void catch_up(struct tracer *tracer)
{
    struct crew *crew = &tracer->crew;
    read_records(tracer);
    if (!tracer->blinker.active) {
        pacer_observe(&tracer->pacer, tracer->horizon,
                      crew->switches + (tracer->config->wakers ? crew->wakings : 0));
        tap_set_deep(&tracer->tap, !tracer->pacer.sampling);
    }
    crew_peek(crew, tracer->horizon, tracer->tap.deep);
}

/* A cycle is: open the window, wait, close it, read the records, wait. */
static void step_windows(struct tracer *tracer)
{
    if (tracer->window_open) {
        int64_t rest_until = clock_now() + tracer->cycle.closed;
        set_window(tracer, tracer->cycle.closed == 0);
        catch_up(tracer);
        tracer->next_step = rest_until;
        if (!tracer->window_open)
            return;
    }
    tracer->cycle = pacer_next(&tracer->pacer);
    set_window(tracer, true);
    tracer->next_step = clock_now() + tracer->cycle.open;
}

/* Stacks are taken during the glimpses. */
static void step_glimpses(struct tracer *tracer)
{
    struct blinker *blinker = &tracer->blinker;
    if (blinker->lit) {
        blinker_turn_off(blinker);
        set_window(tracer, false);
        catch_up(tracer);
        tracer->next_glimpse = blinker_darken(blinker);
    } else if (clock_now() >= tracer->next_glimpse) {
        set_window(tracer, true);
        tracer->next_step = blinker_light(blinker);
        return;
    } else {
        catch_up(tracer);
    }
    tracer->next_step = clock_earlier(tracer->next_glimpse, clock_now() + DARK_CYCLE);
}

/* A thread may be born just before its parent has events again. Where that keeps happening, all
 * threads are tapped anew. */
static void end_blinking(struct tracer *tracer)
{
    struct blinker *blinker = &tracer->blinker;
    for (int pass = 1; blinker_tap_again(blinker, &tracer->wants_new_tap) > 0; pass++) {
        read_records(tracer);
        tracer->wants_new_tap |= pass == MOST_TAPPINGS;
    }
    blinker_light(blinker);
    read_records(tracer);
    tap_stop_blinking(&tracer->tap);
    blinker_stop(blinker, tracer->horizon);
}

static void review_blinking(struct tracer *tracer)
{
    struct blinker *blinker = &tracer->blinker;
    enum blinker_verdict verdict = blinker_review(blinker, tracer->horizon);
    if (verdict == BLINKER_STOP) {
        end_blinking(tracer);
    } else if (verdict == BLINKER_UNSHARE && tracer->horizon - tracer->unshared_at > SECOND) {
        tracer->wants_new_tap = true;
        tracer->unshared_at = tracer->horizon;
    } else if (verdict == BLINKER_START) {
        blinker_start(blinker, tracer->horizon);
    }
}

static void step(struct tracer *tracer)
{
    if (tracer->blinker.active)
        step_glimpses(tracer);
    else
        step_windows(tracer);
    if (!tracer->blinker.active || !tracer->blinker.lit)
        review_blinking(tracer);
}

/* The kernel takes the events from a process that gains privileges by exec, as if it had ended. */
static enum engine_status check_target(struct tracer *tracer, struct error *error)
{
    struct crew *crew = &tracer->crew;
    if (crew->count == 0)
        read_records(tracer);
    if (crew->count > 0 && !tracer->wants_new_tap)
        return ENGINE_OK;
    crew_survey(crew, tracer->horizon);
    if (crew->count == 0)
        return ENGINE_TARGET_ENDED;
    tracer->wants_new_tap = true;
    crew_interrupt(crew, tracer->horizon, tracer->horizon, NULL);
    close_tap(tracer);
    return follow(tracer, error) ? ENGINE_OK : ENGINE_FAILED;
}

static enum engine_status trace_idle(struct engine *engine, int64_t deadline, int wake_fd,
                                     struct error *error)
{
    struct tracer *tracer = (struct tracer *)engine;
    if (!tracer->following && !follow(tracer, error))
        return ENGINE_FAILED;
    for (;;) {
        int64_t wait = clock_earlier(deadline, tracer->next_step) - clock_now();
        struct timespec timeout = {0};
        if (wait > 0)
            timeout = (struct timespec){.tv_sec = wait / SECOND, .tv_nsec = wait % SECOND};
        struct pollfd fds[] = {{.fd = wake_fd, .events = POLLIN},
                               {.fd = tracer->tap.stream.ready_fd, .events = POLLIN}};
        ppoll(fds, COUNT_OF(fds), &timeout, NULL);

        if (clock_now() >= tracer->next_step || (fds[1].revents && tracer->window_open))
            step(tracer);
        else if (fds[1].revents)
            catch_up(tracer);
        enum engine_status status = check_target(tracer, error);
        if (status != ENGINE_OK || fds[0].revents || clock_now() >= deadline)
            return status;
    }
}

/* A round only marks the passing of time. */
static enum engine_status trace_collect(struct engine *engine, struct error *error)
{
    struct tracer *tracer = (struct tracer *)engine;
    return tracer->following || follow(tracer, error) ? ENGINE_OK : ENGINE_FAILED;
}

/* A second. They then cost about a hundredth of one thread's time. */
static const double MANY_BRIEF_WAITS = 1000;

static void note_stacks(const struct tracer *tracer, struct collector *collector)
{
    const struct crew *crew = &tracer->crew;
    const struct blinker *blinker = &tracer->blinker;
    if (blinker->all_dark > 0)
        collector_note(
            collector,
            "some threads switched too often to follow: for %s, %.2g%% of their switches were "
            "sampled, and their weights are scaled to match%s",
            text_duration(clock_seconds(blinker->all_lit + blinker->all_dark)).text,
            100 * (double)blinker->all_lit / (double)(blinker->all_lit + blinker->all_dark),
            tracer->config->wakers ? ""
                                   : "; meanwhile the other threads' waits for a CPU after a "
                                     "wake-up count as sleeping");
    else if (tracer->pacer.ever_sampled)
        collector_note(
            collector,
            "switches were too frequent to take every stack: all %" PRIu64
            " were timed, the stacks of %.3g%% were sampled, and their weights are scaled "
            "to match",
            crew->switches, 100 * (double)crew->switch_stacks / (double)crew->switches);
    if ((double)crew->brief_waits >
        MANY_BRIEF_WAITS * (1 + clock_seconds(tracer->horizon - collector->origin)))
        collector_note(collector,
                       "%" PRIu64 " waits were shorter than %s; tracing adds microseconds to each, "
                       "so their threads' shares can be off by some points",
                       crew->brief_waits, text_duration(clock_seconds(BRIEF_WAIT)).text);
    if (crew->stacks.cut_by_size)
        collector_note(
            collector,
            "%" PRIu64 " of %" PRIu64
            " stacks were cut where the kernel stopped copying, at %s or at a page not in memory",
            crew->stacks.cut_by_size, crew->stacks.taken, text_size(STACK_COPY_SIZE).text);
    if (crew->books.unknown > crew->books.total / 100)
        collector_note(collector, "%.3g%% of the time has no stack, and is shown as %s",
                       100 * (double)crew->books.unknown / (double)crew->books.total,
                       FRAME_NAME_UNSAMPLED);
}

static void trace_add_notes(struct engine *engine)
{
    struct tracer *tracer = (struct tracer *)engine;
    struct collector *collector = tracer->collector;
    if (!tracer->crew.books.collector)
        return;
    note_stacks(tracer, collector);
    if (tracer->lost)
        collector_note(collector, "%" PRIu64 " event%s lost, as wallprof could not keep up%s%s%s",
                       tracer->lost, tracer->lost == 1 ? " was" : "s were",
                       tracer->blind ? "; " : "",
                       tracer->blind ? text_duration(clock_seconds(tracer->blind)).text : "",
                       tracer->blind ? " of each thread is shown as " FRAME_NAME_LOST : "");
    if (tracer->suspended)
        collector_note(collector, "%s in which wallprof had let go of the target is left out",
                       text_duration(clock_seconds(tracer->suspended)).text);
    if (!tracer->abilities.has_tracepoints)
        collector_note(collector,
                       "without tracefs and the right to use it, waiting for the disk, and "
                       "for a CPU after a wake-up, count as sleeping");
}

static void trace_detach(struct engine *engine)
{
    struct tracer *tracer = (struct tracer *)engine;
    if (tracer->following) {
        catch_up(tracer);
        read_records(tracer);
        crew_interrupt(&tracer->crew, tracer->horizon, tracer->horizon, NULL);
    }
    close_tap(tracer);
}

static void trace_destroy(struct engine *engine)
{
    struct tracer *tracer = (struct tracer *)engine;
    crew_free(&tracer->crew);
    abilities_release(&tracer->abilities);
    free(tracer);
}

static bool trace_probe(const struct engine_config *config, struct error *error)
{
    (void)config;
    return abilities_suffice(error);
}

static struct engine *trace_attach(const struct engine_config *config, struct collector *collector,
                                   struct target *target, struct error *error)
{
    struct tracer *tracer = must_calloc(1, sizeof *tracer);
    tracer->base.ops = &trace_engine;
    tracer->config = config;
    tracer->collector = collector;
    tracer->pacer.random = (uint64_t)clock_now();
    tracer->blinker = (struct blinker){
        .crew = &tracer->crew, .tap = &tracer->tap, .random = ~tracer->pacer.random};
    crew_init(&tracer->crew, collector, target, config->wakers);
    if (!abilities_probe(&tracer->abilities, config->wakers, error) || !open_tap(tracer, error)) {
        trace_destroy(&tracer->base);
        return NULL;
    }
    uint32_t traits =
        (config->wakers ? HAS_WAKERS : 0U) | (tracer->crew.stacks.kernel.count ? HAS_KERNEL : 0U);
    collector_describe_engine(collector, UNIT_MICROSECONDS, traits, NULL);
    return &tracer->base;
}

const struct engine_ops trace_engine = {
    .name = "trace",
    .probe = trace_probe,
    .attach = trace_attach,
    .idle = trace_idle,
    .collect = trace_collect,
    .detach = trace_detach,
    .add_notes = trace_add_notes,
    .destroy = trace_destroy,
};
