#include "record/recorder.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "base/text.h"
#include "collect/interpreted.h"
#include "engine/gdb/gdb.h"
#include "gdb/gcore.h"
#include "gdb/release.h"
#include "record/closing_notes.h"
#include "record/cpu_pressure.h"
#include "record/engine_choice.h"
#include "record/first_target.h"
#include "record/metadata.h"
#include "record/schedule.h"
#include "record/seccomp_watch.h"
#include "record/slicing.h"
#include "record/target_set.h"
#include "symbols/symbolizer.h"

#define START_UP_SPAN (10 * MILLISECOND)
/* While rounds are further apart, new processes are still looked for this often. */
#define LOOK_INTERVAL (100 * MILLISECOND)

struct recorder {
    const struct record_options *options;
    struct engine_config config; /* that of the options, completed */
    struct collector collector;
    struct target *target;         /* the first */
    struct target_set targets;     /* unused behind a gdbserver */
    struct cpu_pressure *pressure; /* NULL there, and before the first round */
    struct history history;
    struct slicing *slicing; /* in its place; else NULL */
    struct engine *engine;
    const struct record_observer *observer;
    struct schedule schedule;
    struct progress progress;
    struct seccomp_watch seccomp;
    bool paused_whole_process; /* by an engine that has been replaced */
    const char *early_end;     /* why it stopped short, or NULL */
    uint64_t deaths_told;      /* those of `targets` at the observer's last call */
};

static void free_recorder(struct recorder *recorder)
{
    slicing_free(recorder->slicing);
    cpu_pressure_free(recorder->pressure);
    target_set_free(&recorder->targets);
    history_free(&recorder->history);
    collector_free(&recorder->collector);
    free(recorder);
}

static bool attach(struct recorder *recorder, const struct engine_ops *ops,
                   const struct tid_list *pids, struct error *error)
{
    const struct record_options *options = recorder->options;
    struct engine_config *config = &recorder->config;
    struct collector *collector = &recorder->collector;
    metadata_describe_host(collector, ops->name);
    if (config->server) {
        recorder->target = collector_add_target(collector, config->pid, 0,
                                                address_space_new(&collector->images), 0);
    } else {
        target_set_init(&recorder->targets, collector, &options->selection,
                        options->shares_terminal, ops, config);
        recorder->targets.awaits_restarts =
            options->is_sliced && (options->selection.name_count || options->selection.cgroup);
        recorder->targets.quiet = options->quiet;
        recorder->target = target_set_add_first(&recorder->targets, config->pid);
    }
    if (!(recorder->engine = ops->attach(config, collector, recorder->target, error)))
        return false;
    collector->profile->meta.pid = recorder->target->pid;
    recorder->engine->can_be_replaced =
        ops == &gdb_engine && !options->engine && engine_for_kernel_workers(config);
    recorder->targets.engine = recorder->engine;
    if (!config->server)
        target_set_add_rest(&recorder->targets, pids);
    return true;
}

struct recorder *recorder_open(const struct record_options *options, struct error *error)
{
    struct recorder *recorder = must_calloc(1, sizeof *recorder);
    recorder->options = options;
    recorder->config = options->config;
    collector_init(&recorder->collector, &options->threads, options->max_depth);
    recorder->collector.no_interpreters = options->no_python;
    struct tid_list pids = {0};
    const struct engine_ops *ops = first_target_choose(options, &pids, &recorder->config, error);
    if (!ops || !attach(recorder, ops, &pids, error)) {
        free_recorder(recorder);
        recorder = NULL;
    }
    free(pids.ids);
    return recorder;
}

const struct target *recorder_target(const struct recorder *recorder)
{
    return recorder->target;
}

bool recorder_stops_whole_process(const struct recorder *recorder)
{
    return recorder->paused_whole_process || recorder->engine->ops->stops_whole_process;
}

static void let_go(struct engine *engine)
{
    if (engine->ops->detach)
        engine->ops->detach(engine);
}

static void dispose(struct engine *engine)
{
    if (engine) {
        let_go(engine);
        engine->ops->destroy(engine);
    }
}

bool recorder_close(struct recorder *recorder, struct error *error)
{
    if (!recorder)
        return true;
    dispose(recorder->engine);
    free_recorder(recorder);
    return release_confirm(error);
}

static int64_t end_time(const struct recorder *recorder)
{
    int64_t duration = recorder->options->duration;
    return duration ? recorder->collector.origin + duration : INT64_MAX;
}

static void show_progress(struct recorder *recorder)
{
    if (!progress_is_due(&recorder->progress))
        return;
    const struct record_options *options = recorder->options;
    const struct metadata *meta = &recorder->collector.profile->meta;
    int64_t elapsed = clock_now() - recorder->collector.origin;
    double fraction = options->samples ? (double)meta->rounds / (double)options->samples : -1;
    if (options->duration)
        fraction = fmax(fraction, (double)elapsed / (double)options->duration);
    progress_show(&recorder->progress, fraction,
                  "%" PRIu64 " rounds, %.0f s, paused %s; Ctrl-C saves", meta->rounds,
                  clock_seconds(elapsed),
                  text_duration(clock_seconds(recorder->collector.paused)).text);
}

/* Ctrl-Z reaches a command by itself, but a detach at that moment can discard it. Where there is
 * no handler, a second one changes nothing. */
static void suspend_with_command(pid_t pid)
{
    struct task_status status;
    bool repeated = task_read_status(pid, &status) && getpgid(pid) == getpgrp() &&
                    status.state != 'T' && !signals_have(status.caught, SIGTSTP) &&
                    kill(pid, SIGTSTP) == 0;
    interrupt_suspend();
    if (repeated && task_read_status(pid, &status) && status.state == 'T')
        kill(pid, SIGCONT);
}

static void suspend(struct recorder *recorder)
{
    progress_erase(&recorder->progress);
    let_go(recorder->engine);
    if (recorder->observer && recorder->observer->suspended)
        recorder->observer->suspended(recorder->observer->context);
    else if (recorder->options->shares_terminal)
        suspend_with_command(recorder->target->pid);
    else
        interrupt_suspend();
    slicing_note_suspension(recorder->slicing);
}

static void tell_observer(struct recorder *recorder)
{
    recorder->deaths_told = recorder->targets.deaths;
    if (recorder->observer)
        recorder->observer->round_done(recorder->observer->context);
}

/* Returns false if the recording should end. */
static bool obey_signals(struct recorder *recorder)
{
    if (interrupt_wants_suspension())
        suspend(recorder);
    if (interrupt_wants_stop())
        recorder->early_end = "interrupted";
    return !recorder->early_end;
}

static bool awaits_restart(const struct recorder *recorder)
{
    return recorder->targets.awaits_restarts && !recorder->targets.count;
}

static void look_at_targets(struct recorder *recorder, bool forced)
{
    if (!recorder->config.server)
        target_set_look(&recorder->targets, forced);
    cpu_pressure_look(recorder->pressure);
}

/* Turns the engine's status into the recording's. That ends with a command, whatever it leaves
 * running, or else with the last target. */
static enum engine_status check_end(struct recorder *recorder, enum engine_status status)
{
    if (!recorder->config.has_several || status == ENGINE_FAILED)
        return status;
    target_set_drop_ended(&recorder->targets);
    const struct target *first = recorder->target;
    if (recorder->options->shares_terminal && first->ended && !process_live_thread(first->pid))
        return ENGINE_TARGET_ENDED;
    if (status != ENGINE_TARGET_ENDED)
        return status;
    look_at_targets(recorder, true);
    target_set_drop_ended(&recorder->targets);
    return recorder->targets.count || awaits_restart(recorder) ? ENGINE_SKIPPED
                                                               : ENGINE_TARGET_ENDED;
}

/* Returns false if the recording should end instead. */
static bool await_targets(struct recorder *recorder)
{
    while (awaits_restart(recorder)) {
        let_go(recorder->engine);
        clock_wait(clock_earlier(clock_now() + LOOK_INTERVAL, end_time(recorder)), interrupt_fd());
        if (!obey_signals(recorder) || clock_now() >= end_time(recorder))
            return false;
        slicing_skip(recorder->slicing);
        tell_observer(recorder);
        look_at_targets(recorder, false);
        target_set_drop_ended(&recorder->targets);
        recorder->schedule.due = clock_now();
    }
    return true;
}

/* Returns ENGINE_SKIPPED if the recording should end instead. */
static enum engine_status await_round(struct recorder *recorder, struct error *error)
{
    if (!await_targets(recorder))
        return ENGINE_SKIPPED;
    struct engine *engine = recorder->engine;
    int64_t until = clock_earlier(recorder->schedule.due, end_time(recorder));
    do {
        show_progress(recorder);
        int64_t deadline =
            clock_earlier(until, clock_now() + (recorder->config.has_several ? LOOK_INTERVAL
                                                                             : 250 * MILLISECOND));
        if (!engine->ops->idle) {
            clock_wait(deadline, interrupt_fd());
        } else {
            enum engine_status status =
                check_end(recorder, engine->ops->idle(engine, deadline, interrupt_fd(), error));
            if (status == ENGINE_FAILED || status == ENGINE_TARGET_ENDED)
                return status;
        }
        if (clock_now() - recorder->targets.looked_at > LOOK_INTERVAL) {
            look_at_targets(recorder, false);
            slicing_note_look(recorder->slicing);
            if (recorder->config.has_several && recorder->options->shares_terminal &&
                !process_live_thread(recorder->target->pid))
                return ENGINE_TARGET_ENDED;
        }
        if (!obey_signals(recorder))
            return ENGINE_SKIPPED;
        if (recorder->slicing && clock_now() < until)
            tell_observer(recorder);
    } while (clock_now() < until && !awaits_restart(recorder));
    bool out_of_time = clock_now() >= end_time(recorder) && recorder->schedule.rounds > 0;
    return out_of_time ? ENGINE_SKIPPED : ENGINE_OK;
}

/* The samples so far stay. */
static bool replace_engine(struct recorder *recorder, struct error *error)
{
    const struct engine_config *config = &recorder->config;
    struct profile *profile = recorder->collector.profile;
    const struct engine_ops *ops = engine_for_kernel_workers(config);
    let_go(recorder->engine);
    struct engine *engine =
        ops ? ops->attach(config, &recorder->collector, recorder->target, error) : NULL;
    if (!engine)
        return ops ? false : error_set(error, KERNEL_WORKERS_NOTICE);
    dispose(recorder->engine);
    recorder->engine = recorder->targets.engine = engine;
    recorder->schedule.typical_pause = 0;
    recorder->paused_whole_process = profile->meta.pauses.count > 0;
    profile->meta.engine =
        profile_intern(profile, recorder->paused_whole_process ? "gdb, then native" : ops->name);
    profile_note(profile,
                 KERNEL_WORKERS_NOTICE ", so --engine native took over after %" PRIu64 " round%s",
                 profile->meta.rounds, text_plural(profile->meta.rounds));
    return true;
}

static uint64_t next_weight(const struct recorder *recorder)
{
    uint64_t wanted = recorder->options->samples, weight = recorder->schedule.weight;
    uint64_t left = wanted - recorder->collector.profile->meta.rounds;
    return wanted && left < weight ? left : weight;
}

/* A deep stack's interpreted frames take milliseconds to copy, while their thread cannot run. */
enum {
    INTERVAL_PER_COPY = 20
};

static enum engine_status take_round(struct recorder *recorder, struct error *error)
{
    struct collector *collector = &recorder->collector;
    if (recorder->config.server || recorder_stops_whole_process(recorder) ||
        target_set_needs_look(&recorder->targets))
        look_at_targets(recorder, false);
    size_t first_thread = collector->profile->thread_count;
    if (!recorder->config.server && !recorder->target->ended)
        seccomp_watch_look(&recorder->seccomp, recorder->target->pid, collector->paused > 0);
    /* The time that passes is no less than the CPU time, and takes no system call to read. */
    int64_t (*cost_clock)(void) =
        schedule_is_tight(&recorder->schedule) ? clock_cpu_time : clock_now;
    int64_t began = cost_clock();
    collector_begin_round(collector, clock_now(), next_weight(recorder));
    enum engine_status status = recorder->engine->ops->collect(recorder->engine, error);
    if (status == ENGINE_UNSUITED)
        status = replace_engine(recorder, error)
                     ? recorder->engine->ops->collect(recorder->engine, error)
                     : ENGINE_FAILED;
    if (recorder->config.has_several)
        target_set_end_round(&recorder->targets, first_thread);
    const struct engine_ops *ops = recorder->engine->ops;
    if (status == ENGINE_OK)
        collector->profile->meta.rounds += collector->round_weight;
    if (!ops->stops_whole_process)
        schedule_note_cost(&recorder->schedule,
                           MAX(cost_clock() - began, INTERVAL_PER_COPY * collector->longest_copy));
    collector->longest_copy = 0;
    int64_t pause = ops->stops_whole_process ? collector->paused - recorder->schedule.paused : 0;
    schedule_advance(&recorder->schedule, clock_now(), pause);
    slicing_note_round(recorder->slicing);
    if (!recorder->slicing && collector_window_is_full(collector))
        history_add(&recorder->history, collector, collector_close_window(collector));
    return check_end(recorder, status);
}

static void start(struct recorder *recorder)
{
    const struct record_options *options = recorder->options;
    struct collector *collector = &recorder->collector;
    collector->origin = clock_now();
    metadata_mark_start(collector->profile);
    target_set_start(&recorder->targets);
    if (!recorder->config.server)
        recorder->pressure = cpu_pressure_start(collector);
    if (options->is_sliced)
        recorder->slicing = slicing_start(&recorder->targets, recorder->pressure);
    schedule_init(&recorder->schedule, options->config.interval, options->max_pause / 100,
                  collector->origin, hash_mix((uint64_t)collector->origin, (uint64_t)getpid()));
    /* A command that is just starting may set up io_uring between our look and gdb's attach. */
    if (options->shares_terminal && recorder->engine->can_be_replaced)
        recorder->schedule.due += START_UP_SPAN;
    progress_begin(&recorder->progress,
                   !options->quiet && !options->shares_terminal && !recorder->observer);
}

static void stop(struct recorder *recorder, bool target_ended)
{
    const struct record_options *options = recorder->options;
    struct collector *collector = &recorder->collector;
    let_go(recorder->engine);
    cpu_pressure_store(recorder->pressure, true);
    if (!recorder->config.server) {
        target_set_finish(&recorder->targets);
        closing_note_left_out(options, &recorder->targets);
    }
    if (recorder->engine->ops->add_notes)
        recorder->engine->ops->add_notes(recorder->engine);
    collector_note_interpreted(collector);
    closing_note_samples(collector);
    progress_end(&recorder->progress);

    collector->profile->meta.duration = (clock_now() - collector->origin) / MICROSECOND;
    if (!recorder->slicing)
        history_add(&recorder->history, collector, collector_close_last_window(collector));
    if (target_ended)
        recorder->early_end =
            closing_note_end(options, collector, &recorder->targets, &recorder->seccomp);
    /* That counts even if it was no daemon. */
    if (target_ended && recorder->targets.deaths == recorder->deaths_told &&
        !process_lives(recorder->target->pid, recorder->target->birth))
        recorder->targets.deaths++;
    collector_update_titles(collector, true);
    slicing_stop(recorder->slicing);
}

bool recorder_run(struct recorder *recorder, const struct record_observer *observer,
                  struct error *error)
{
    uint64_t wanted = recorder->options->samples;
    recorder->observer = observer;
    start(recorder);
    enum engine_status status = ENGINE_OK;
    while (!wanted || recorder->collector.profile->meta.rounds < wanted) {
        if ((status = await_round(recorder, error)) != ENGINE_OK)
            break;
        status = take_round(recorder, error);
        if (status == ENGINE_FAILED || status == ENGINE_TARGET_ENDED)
            break;
        tell_observer(recorder);
    }
    stop(recorder, status == ENGINE_TARGET_ENDED);
    return status != ENGINE_FAILED;
}

const char *recorder_early_end(const struct recorder *recorder)
{
    return recorder->early_end;
}

int64_t recorder_time(const struct recorder *recorder)
{
    return slicing_time(recorder->slicing);
}

uint64_t recorder_deaths(const struct recorder *recorder)
{
    return recorder->targets.deaths;
}

struct profile *recorder_take_slice(struct recorder *recorder, int64_t until,
                                    struct symbol_sources **sources)
{
    return slicing_take(recorder->slicing, until, sources);
}

void recorder_note_failure(struct recorder *recorder, const struct error *error)
{
    char *text = must_format("the recording was cut short: %s", error->cause);
    profile_add_note(recorder->collector.profile, NOTE_FAILURE, text);
    free(text);
}

void recorder_copy(struct recorder *recorder, struct recording_copy *copy)
{
    struct collector *collector = &recorder->collector;
    if (recorder->engine->ops->catch_up)
        recorder->engine->ops->catch_up(recorder->engine);
    history_add(&recorder->history, collector, collector_close_window(collector));
    collector_update_titles(collector, false);
    cpu_pressure_store(recorder->pressure, false);
    copy->profile = history_copy(&recorder->history, collector, &copy->history);
    copy->profile->meta.duration = collector->round_end;
    closing_note_children(recorder->options, &recorder->targets, copy->profile);
    copy->sources = collector_symbol_sources(collector, copy->profile);
}

const struct profile *recorder_finish(struct recorder *recorder)
{
    struct collector *collector = &recorder->collector;
    history_join(&recorder->history, collector->profile);
    metadata_note_cut_stacks(collector->profile, collector->max_depth);
    if (recorder_stops_whole_process(recorder))
        metadata_note_distortion(collector->profile);
    return collector->profile;
}

struct profile *recorder_name(struct recorder *recorder, bool symbols_only)
{
    struct symbolizer_options options = {.debug_dir =
                                             symbols_only ? NULL : recorder->options->debug_dir,
                                         .symbols_only = symbols_only,
                                         .quiet = recorder->options->quiet};
    struct collector *collector = &recorder->collector;
    return symbolize(&options, collector->profile,
                     collector_symbol_sources(collector, collector->profile));
}

void recorder_print_summary(const struct recorder *recorder, const struct profile *profile)
{
    if (!recorder->options->quiet) {
        char *summary = metadata_summary(profile, recorder_stops_whole_process(recorder));
        if (recorder->early_end)
            message("%s; %s", recorder->early_end, summary);
        else
            message("%s", summary);
        free(summary);
    }
    recorder_print_notes(profile);
}

void recorder_print_notes(const struct profile *profile)
{
    for (size_t i = 0; i < profile->note_count; i++)
        if (profile->notes[i].kind != NOTE_FAILURE)
            message("%s", profile_text(profile, profile->notes[i].text));
}

struct target *const *recorder_targets(const struct recorder *recorder, size_t *count)
{
    *count = recorder->collector.target_count;
    return recorder->collector.targets;
}

bool recorder_dump_core(struct recorder *recorder, const char *path, int64_t *pause,
                        struct error *error)
{
    struct engine *engine = recorder->engine;
    struct collector *collector = &recorder->collector;
    struct gdb_config gdb = {recorder->options->config.gdb_path, recorder->target->pid,
                             collector_on_pause, collector_on_note, collector};
    int64_t paused_before = collector->paused;
    bool written = engine->ops->dump_core
                       ? engine->ops->dump_core(engine, path, interrupt_fd(), error)
                       : gcore_of_process(&gdb, path, interrupt_fd(), error);
    *pause = collector->paused - paused_before;
    return written;
}
