#include "record/slicing.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/slice.h"
#include "record/left_out.h"
#include "record/metadata.h"

/* The collector lists only its first few refusals. It starts again after this long. */
#define REFUSAL_SPAN (3600 * SECOND / MICROSECOND)

/* The process that a slice is named after. */
struct subject {
    pid_t pid;
    char *name, *command; /* NULL while that is the first target */
};

struct timed_note {
    int64_t time;
    enum note_kind kind;
    char *text;
};

struct slicing {
    struct slicer slicer;
    struct target_set *targets;
    struct cpu_pressure *pressure;
    uint64_t id;
    int64_t length; /* 0 until it has stopped */
    struct subject subject;
    size_t lasting_notes;     /* the first so many of the collector's */
    struct timed_note *notes; /* the others, until a slice has their time */
    size_t note_count, note_capacity;
    int64_t refusals_since;
};

struct slicing *slicing_start(struct target_set *targets, struct cpu_pressure *pressure)
{
    struct collector *collector = targets->collector;
    const struct profile *profile = collector->profile;
    uint64_t id = hash_mix(hash_mix((uint64_t)profile->meta.started, (uint64_t)collector->origin),
                           (uint64_t)getpid());
    struct slicing *slicing = must_malloc(sizeof *slicing);
    /* Readers of JSON keep 53 bits of a number. */
    *slicing = (struct slicing){.slicer.collector = collector,
                                .targets = targets,
                                .pressure = pressure,
                                .id = id >> 11 | 1,
                                .subject.pid = profile->meta.pid,
                                .lasting_notes = profile->note_count};
    slicer_note_round(&slicing->slicer);
    return slicing;
}

void slicing_free(struct slicing *slicing)
{
    if (!slicing)
        return;
    slicer_free(&slicing->slicer);
    free(slicing->subject.name);
    free(slicing->subject.command);
    for (size_t i = 0; i < slicing->note_count; i++)
        free(slicing->notes[i].text);
    free(slicing->notes);
    free(slicing);
}

static int64_t time_now(const struct slicing *slicing)
{
    return (clock_now() - slicing->slicer.collector->origin) / MICROSECOND;
}

int64_t slicing_time(const struct slicing *slicing)
{
    return slicing->length ? slicing->length : time_now(slicing);
}

static void move_new_notes(struct slicing *slicing, int64_t time)
{
    struct profile *profile = slicing->slicer.collector->profile;
    for (size_t i = slicing->lasting_notes; i < profile->note_count; i++)
        ARRAY_PUSH(
            slicing->notes, slicing->note_count, slicing->note_capacity,
            ((struct timed_note){time, profile->notes[i].kind,
                                 must_strdup(profile_text(profile, profile->notes[i].text))}));
    profile->note_count = slicing->lasting_notes;
}

void slicing_note_round(struct slicing *slicing)
{
    if (!slicing)
        return;
    slicer_note_round(&slicing->slicer);
    move_new_notes(slicing, slicing->slicer.collector->round_end);
}

void slicing_note_look(struct slicing *slicing)
{
    if (slicing)
        process_log_look(&slicing->slicer.processes, slicing->slicer.collector, time_now(slicing));
}

void slicing_skip(struct slicing *slicing)
{
    if (!slicing)
        return;
    slicer_skip(&slicing->slicer, time_now(slicing));
    move_new_notes(slicing, slicing->slicer.collector->round_end);
}

void slicing_note_suspension(struct slicing *slicing)
{
    if (!slicing)
        return;
    struct collector *collector = slicing->slicer.collector;
    /* The trace engine has a note of its own. */
    if (collector->profile->unit == UNIT_SAMPLES)
        collector_note(
            collector, "%s in which wallprof was suspended is left out",
            text_duration((double)(time_now(slicing) - collector->round_end) / 1e6).text);
    slicing_skip(slicing);
}

void slicing_stop(struct slicing *slicing)
{
    if (!slicing)
        return;
    struct slicer *slicer = &slicing->slicer;
    int64_t duration = slicer->collector->profile->meta.duration;
    slicer_skip(slicer, duration > slicer->taken ? duration : slicer->taken + 1);
    slicing->length = slicer->collector->round_end;
}

/* The oldest that outlives the slice, or else the oldest. NULL if the subject itself is there. */
static const struct process *find_successor(const struct subject *subject,
                                            const struct profile *slice)
{
    const struct process *found = NULL;
    for (size_t i = 1; i < slice->process_count; i++) {
        const struct process *process = &slice->processes[i];
        if (process->pid == subject->pid)
            return NULL;
        if (!found || (found->end && !process->end))
            found = process;
    }
    return found;
}

/* While no process lives, the last subject stays. */
static void name_after_subject(struct subject *subject, struct profile *slice)
{
    const struct process *next = find_successor(subject, slice);
    if (next) {
        free(subject->name);
        free(subject->command);
        *subject = (struct subject){next->pid, must_strdup(profile_text(slice, next->name)),
                                    must_strdup(profile_text(slice, next->title))};
    }
    if (!subject->name)
        return;
    slice->meta.pid = subject->pid;
    slice->meta.process = profile_intern(slice, subject->name);
    slice->meta.command = profile_intern(slice, subject->command);
}

static void list_refusals_anew(struct slicing *slicing)
{
    struct collector *collector = slicing->slicer.collector;
    if (slicing->slicer.taken - slicing->refusals_since < REFUSAL_SPAN)
        return;
    left_out_note_refusals(collector);
    collector->refusals = 0;
    slicing->refusals_since = slicing->slicer.taken;
}

static void take_notes(struct slicing *slicing, struct profile *slice)
{
    const struct profile *profile = slicing->slicer.collector->profile;
    for (size_t i = 0; i < slicing->lasting_notes; i++)
        profile_add_note(slice, profile->notes[i].kind,
                         profile_text(profile, profile->notes[i].text));
    size_t kept = 0;
    for (size_t i = 0; i < slicing->note_count; i++) {
        struct timed_note note = slicing->notes[i];
        if (note.time > slicing->slicer.taken) {
            slicing->notes[kept++] = note;
        } else {
            profile_add_note(slice, note.kind, note.text);
            free(note.text);
        }
    }
    slicing->note_count = kept;
}

static struct profile *take_until(struct slicing *slicing, int64_t end, bool is_last,
                                  struct symbol_sources **sources)
{
    struct slicer *slicer = &slicing->slicer;
    cpu_pressure_store_part(slicing->pressure, slicer->taken, end, time_now(slicing));
    struct profile *slice = slicer_take(slicer, end, sources);
    struct metadata *meta = &slice->meta;
    meta->recording = slicing->id;
    metadata_mark_start(slice);
    meta->started -= time_now(slicing) - meta->offset;
    if (meta->offset || !is_last)
        slice->traits &= ~(uint32_t)WHOLE_RUN;
    name_after_subject(&slicing->subject, slice);
    /* The closing notes wait for the last slice. */
    move_new_notes(slicing, slicing->length ? slicing->length : end);
    take_notes(slicing, slice);
    return slice;
}

struct profile *slicing_take(struct slicing *slicing, int64_t until,
                             struct symbol_sources **sources)
{
    struct slicer *slicer = &slicing->slicer;
    if (slicing->length && until == INT64_MAX)
        return take_until(slicing, slicing->length, true, sources);
    /* Some time is left for the last slice. */
    int64_t end = slicer_last_end(slicer, clock_earlier(until, slicing_time(slicing) - 1));
    if (end <= slicer->taken)
        return NULL;
    if (slicing->length)
        return take_until(slicing, end, false, sources);
    struct engine *engine = slicing->targets->engine;
    engine->ops->flush(engine, end);
    list_refusals_anew(slicing);
    /* Compaction frees targets that have ended. */
    target_set_drop_ended(slicing->targets);
    struct profile *slice = take_until(slicing, end, false, sources);
    collector_compact(slicer->collector, end, engine->ops->renumber, engine);
    cpu_pressure_renumber(slicing->pressure);
    return slice;
}
