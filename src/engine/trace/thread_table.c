#include "engine/trace/thread_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"

static const ino_t FIRST_PID_NAMESPACE = 0xeffffffc;
static const int64_t PEEK_BUDGET = 1 * MILLISECOND;
static const int64_t LONG_PEEK_BUDGET = 20 * MILLISECOND;

void crew_init(struct crew *crew, struct collector *collector, struct target *target,
               bool wants_wakers)
{
    struct stat namespace;
    *crew = (struct crew){
        .collector = collector,
        .target = target,
        .wakers.stacks = &crew->stacks,
        .wants_wakers = wants_wakers,
        .in_first_namespace =
            stat("/proc/self/ns/pid", &namespace) != 0 || namespace.st_ino == FIRST_PID_NAMESPACE,
    };
    stacks_init(&crew->stacks, collector, target);
}

static void free_track(struct track *track)
{
    ledger_free(&track->ledger);
    free(track);
}

void crew_free(struct crew *crew)
{
    for (size_t i = 0; i < crew->count; i++)
        free_track(crew->tracks[i]);
    free(crew->tracks);
    int_map_free(&crew->by_tid);
    int_map_free(&crew->inner_tids);
    wakers_free(&crew->wakers);
    stacks_free(&crew->stacks);
}

struct track *crew_find(const struct crew *crew, pid_t tid)
{
    const uint64_t *known = int_map_find(&crew->by_tid, (uint64_t)tid);
    return known ? (struct track *)(uintptr_t)*known : NULL;
}

static void set_name(struct crew *crew, struct track *track, const char *name)
{
    snprintf(track->name, sizeof track->name, "%s", name);
    track->name_as_waker = 0;
    track->ledger.thread = collector_thread(crew->collector, crew->target, track->tid, name);
    track->ledger.wanted = collector_wants(crew->collector, name);
}

static struct track *take_on(struct crew *crew, pid_t tid, const char *name, int64_t time)
{
    struct track *track = must_malloc(sizeof *track);
    *track = (struct track){
        .tid = tid, .place = crew->count, .since = time, .ledger = {.start = time, .end = time}};
    ARRAY_PUSH(crew->tracks, crew->count, crew->capacity, track);
    *int_map_slot(&crew->by_tid, (uint64_t)tid) = (uintptr_t)track;
    set_name(crew, track, name);
    return track;
}

static void drop(struct crew *crew, struct track *track, int64_t time)
{
    track_settle(track, &crew->books, time);
    collector_retire_thread(crew->collector, crew->target, track->tid);
    *int_map_slot(&crew->by_tid, (uint64_t)track->tid) = 0;
    crew->tracks[track->place] = crew->tracks[--crew->count];
    crew->tracks[track->place]->place = track->place;
    free_track(track);
}

void crew_survey(struct crew *crew, int64_t time)
{
    pid_t pid = crew->target->pid;
    struct thread_stat stat;
    for (size_t i = crew->count; i-- > 0;) {
        struct track *track = crew->tracks[i];
        if (thread_read_stat(pid, track->tid, &stat) && !stat.exiting)
            set_name(crew, track, stat.name);
        else
            drop(crew, track, time);
    }
    struct id_list threads = {0};
    process_list_threads(pid, &threads);
    for (size_t i = 0; i < threads.count; i++) {
        pid_t tid = threads.ids[i];
        if (!crew_find(crew, tid) && thread_read_stat(pid, tid, &stat) && !stat.exiting)
            take_on(crew, tid, stat.name, time);
    }
    free(threads.ids);
}

void crew_set_sharing(struct crew *crew, bool shares)
{
    for (size_t i = 0; i < crew->count; i++)
        crew->tracks[i]->shares_events = shares;
}

static void handle_birth(struct crew *crew, const struct record *record, struct track *track)
{
    struct track *parent = crew_find(crew, record->parent);
    if (!track)
        track = take_on(crew, record->tid, parent ? parent->name : "", record->time);
    track->shares_events = true;
    if (parent)
        parent->shares_events = true;
    /* A parent that blinks has no events to pass on. */
    track->blinks = parent && parent->blinks;
    /* A survey may have been quicker than the record. */
    if (track->phase == PHASE_UNSEEN) {
        track->phase = track->blinks && parent->phase == PHASE_DARK ? PHASE_DARK : PHASE_PREEMPTED;
        track->since = track->ledger.start = track->ledger.end = record->time;
        track->wait = (struct off_cpu){0};
    }
}

/* Whichever thread called exec is now the only one, and has the process's id. */
static void handle_exec(struct crew *crew, const struct record *record)
{
    /* Its events have been taken away, and it has to be tapped again. */
    if (crew->count == 0)
        return;
    bool blinks = false;
    for (size_t i = 0; i < crew->count; i++)
        blinks |= crew->tracks[i]->blinks;
    for (size_t i = crew->count; i-- > 0;)
        if (crew->tracks[i]->tid != record->tid)
            drop(crew, crew->tracks[i], record->time);
    if (crew->count)
        set_name(crew, crew->tracks[0], record->text);
    else
        take_on(crew, record->tid, record->text, record->time)->blinks = blinks;
    stacks_note_mapping(&crew->stacks, record);
}

static bool is_watched(const struct crew *crew, const struct track *track, int64_t time)
{
    return !track->blinks ||
           (track->phase != PHASE_DARK && time >= crew->lit_from && time <= crew->lit_until);
}

static void handle_waking(struct crew *crew, const struct record *record, struct track *by)
{
    pid_t tid = record->wakee;
    if (!crew->in_first_namespace) {
        const uint64_t *inner = int_map_find(&crew->inner_tids, (uint64_t)tid);
        tid = inner ? (pid_t)*inner : 0;
    }
    crew->wakings += by && !record->has_stack;
    struct track *wakee = crew_find(crew, tid);
    if (!wakee || !is_watched(crew, wakee, record->time))
        return;
    struct waker waker = {0};
    if (crew->wants_wakers && wakee->ledger.wanted)
        waker = wakers_identify(&crew->wakers, record, by);
    track_woken(wakee, record->time, waker);
}

static void handle_stack(struct crew *crew, const struct record *record, struct track *track)
{
    struct activity activity = {.state = STATE_RUNNING};
    bool whole =
        !track->ledger.wanted || stacks_from_sample(&crew->stacks, &record->stack, &activity);
    if (record->kind == RECORD_RUNNING) {
        track_seen_running(track, &crew->books, record->time, &activity);
        return;
    }
    activity.state = record->state;
    track->wait.sampled = activity;
    track->wait.sampled_at = record->time;
    track->wait.sampled_short = !whole;
    crew->switch_stacks++;
}

static void handle_for_thread(struct crew *crew, const struct record *record, struct track *track)
{
    bool is_switch = record->kind == RECORD_ON_CPU || record->kind == RECORD_OFF_CPU ||
                     record->kind == RECORD_LEAVING;
    if (is_switch && !is_watched(crew, track, record->time))
        return;
    switch (record->kind) {
    case RECORD_ON_CPU:
        crew->brief_waits += track->ledger.wanted && track->phase == PHASE_ASLEEP &&
                             record->time - track->since < BRIEF_WAIT;
        track_on_cpu(track, &crew->books, record->time);
        break;
    case RECORD_OFF_CPU:
        track_off_cpu(track, &crew->books, record->time, record->state == STATE_RUNNABLE);
        crew->switches++;
        track->switches++;
        break;
    case RECORD_LEAVING:
    case RECORD_RUNNING:
        handle_stack(crew, record, track);
        break;
    case RECORD_NAME:
        set_name(crew, track, record->text);
        break;
    case RECORD_END:
        drop(crew, track, record->time);
        break;
    default:
        break;
    }
}

void crew_handle(struct crew *crew, const struct record *record)
{
    bool is_ours = record->pid == crew->target->pid;
    struct track *track = is_ours ? crew_find(crew, record->tid) : NULL;
    if (track && record->outer_tid && !crew->in_first_namespace)
        *int_map_slot(&crew->inner_tids, (uint64_t)record->outer_tid) = (uint64_t)record->tid;

    if (record->kind == RECORD_WAKING)
        handle_waking(crew, record, track);
    else if (!is_ours)
        return;
    else if (record->kind == RECORD_BIRTH)
        handle_birth(crew, record, track);
    else if (record->kind == RECORD_EXEC)
        handle_exec(crew, record);
    else if (record->kind == RECORD_MAPPING)
        stacks_note_mapping(&crew->stacks, record);
    else if (track)
        handle_for_thread(crew, record, track);
}

void crew_advance(struct crew *crew, int64_t horizon)
{
    for (size_t i = 0; i < crew->count; i++)
        track_advance(crew->tracks[i], &crew->books, horizon);
}

void crew_peek_at(struct crew *crew, struct track *track, bool kernel_frames)
{
    struct off_cpu *wait = &track->wait;
    if (!stacks_from_sleeper(&crew->stacks, track->tid, kernel_frames, &wait->peeked))
        wait->peeked.stack = 0;
    /* With few registers to go by, it may get less far than the sample did. */
    if (wait->peeked.stack && wait->sampled.stack &&
        collector_is_cut(crew->collector, wait->peeked.stack))
        wait->peeked = wait->sampled;
    wait->peeked_at = clock_now();
}

static void peek_within(struct crew *crew, int64_t horizon, int64_t least_age, int64_t budget,
                        bool kernel_frames)
{
    int64_t deadline = clock_now() + budget;
    /* From a different place each time, so that no thread is always too late. */
    size_t first = crew->count ? hash_mix(0, (uint64_t)horizon) % crew->count : 0;
    for (size_t i = 0; i < crew->count; i++) {
        struct track *track = crew->tracks[(first + i) % crew->count];
        bool due = track->phase == PHASE_UNSEEN || horizon - track->since >= least_age;
        if (!due || !track_wants_peek(track, horizon))
            continue;
        crew_peek_at(crew, track, kernel_frames);
        if (track->wait.peeked_at > deadline)
            return;
    }
}

void crew_peek(struct crew *crew, int64_t horizon, bool kernel_frames)
{
    peek_within(crew, horizon, LONG_WAIT / 2, LONG_PEEK_BUDGET, kernel_frames);
    peek_within(crew, horizon, 0, PEEK_BUDGET, kernel_frames);
}

void crew_interrupt(struct crew *crew, int64_t from, int64_t to, const char *reason)
{
    struct activity gap = {.stack = reason ? collector_named_stack(crew->collector, reason) : 0};
    for (size_t i = 0; i < crew->count; i++) {
        struct track *track = crew->tracks[i];
        track_settle(track, &crew->books, from);
        if (reason)
            ledger_post(&track->ledger, &crew->books, to, &gap);
        if (to > track->ledger.end)
            track->ledger.start = track->ledger.end = to;
        track->since = to;
    }
}
