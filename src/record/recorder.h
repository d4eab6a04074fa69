/* Records processes with an engine: the schedule, the signals and the progress bar. */
#ifndef WALLPROF_RECORD_RECORDER_H
#define WALLPROF_RECORD_RECORDER_H

#include "record/history.h"
#include "record/record_options.h"

struct recorder;

/* Checks that a selected process can be traced and gets the engine ready, or returns NULL.
 * `options` must outlive the result. The caller has called interrupt_catch(). */
struct recorder *recorder_open(const struct record_options *options, struct error *error);
/* Accepts NULL. False if the target was left stopped, and cannot be continued. */
bool recorder_close(struct recorder *recorder, struct error *error);

/* The first. A gdbserver may have chosen its pid. */
const struct target *recorder_target(const struct recorder *recorder);
/* All that it has had, ended ones too. */
struct target *const *recorder_targets(const struct recorder *recorder, size_t *count);
bool recorder_stops_whole_process(const struct recorder *recorder);

/* Called between rounds, while the target runs. */
struct record_observer {
    void (*round_done)(void *context);
    /* The target has been let go for a suspension. Returns when that is over. With NULL, wallprof
     * stops as it does without an observer. */
    void (*suspended)(void *context);
    void *context;
};

/* Samples until the count or the time is reached, the target ends or a stop is asked for, and then
 * lets go of the target. With an observer it prints nothing. Returns false if the engine failed;
 * the samples up to then are kept. */
bool recorder_run(struct recorder *recorder, const struct record_observer *observer,
                  struct error *error);

/* After that: why it stopped short, as in "the target ended"; or NULL. */
const char *recorder_early_end(const struct recorder *recorder);

/* Has the profile say that it was cut short by this failure. */
void recorder_note_failure(struct recorder *recorder, const struct error *error);

/* The samples so far, for history_join() and then symbolizer_name(). Any thread may call those
 * while the recorder is open. */
struct recording_copy {
    struct profile *profile;
    struct history history;
    struct symbol_sources *sources;
};

/* For an observer. */
void recorder_copy(struct recorder *recorder, struct recording_copy *copy);

/* With `is_sliced`, these take the place of recorder_copy() and recorder_finish(). The observer's
 * `round_done` is then also called a few times a second while no round is due or no target lives,
 * and the recorder's own messages are printed. */

/* Microseconds since the recording began; after recorder_run(), its length. */
int64_t recorder_time(const struct recorder *recorder);
/* How many daemons have ended so far: the targets that are no mere workers or passing commands. */
uint64_t recorder_deaths(const struct recorder *recorder);
/* Takes out all from the end of the last slice to `until`, as recorder_time() counts, or to the end
 * of the last round before that. The result is a whole profile of that time alone, not yet named,
 * with `meta.recording` and `meta.offset`. NULL if that is no time. After recorder_run(), an
 * `until` of INT64_MAX takes the rest, with the closing notes, and never gives NULL. */
struct profile *recorder_take_slice(struct recorder *recorder, int64_t until,
                                    struct symbol_sources **sources);

/* Call it once, after recorder_run(). Returns the whole profile with its addresses not yet named,
 * which stays the recorder's. */
const struct profile *recorder_finish(struct recorder *recorder);
/* A copy of that with all its names, or quickly with those of the symbol tables. The caller frees
 * it. */
struct profile *recorder_name(struct recorder *recorder, bool symbols_only);

/* Prints the closing line and the profile's notes. */
void recorder_print_summary(const struct recorder *recorder, const struct profile *profile);
void recorder_print_notes(const struct profile *profile);

/* Has gdb write a core over the existing file `path`: the gdb that recorded, if one did. `pause`
 * gets the nanoseconds that the target was held. */
bool recorder_dump_core(struct recorder *recorder, const char *path, int64_t *pause,
                        struct error *error);

#endif
