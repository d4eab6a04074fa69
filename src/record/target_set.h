/* The live targets of a recording: gives the engine each process that the selection comes to
 * include, takes back those that leave it, and keeps their titles and CPU times. */
#ifndef WALLPROF_RECORD_TARGET_SET_H
#define WALLPROF_RECORD_TARGET_SET_H

#include "engine/engine.h"
#include "record/discovery.h"
#include "record/restarts/daemons.h"

struct target_set {
    struct collector *collector;
    struct engine *engine; /* set it before the second target */
    bool has_several;
    struct discovery discovery;
    struct member *members;
    size_t count, capacity;
    uint64_t began; /* as process_birth() counts */
    int64_t looked_at;
    struct found_list found;
    /* Set by the recorder: it goes on without targets, and says when daemons end and come back. */
    bool awaits_restarts, quiet;
    uint64_t deaths; /* of daemons */
    struct daemons daemons;
    struct refused_process *refused; /* young ones that are tried again */
    size_t refused_count, refused_capacity;
};

/* Also sets the members of `config` that concern several processes. An engine that takes only one
 * process gets no more, whatever the selection. */
void target_set_init(struct target_set *set, struct collector *collector,
                     const struct selection *selection, bool is_command,
                     const struct engine_ops *ops, struct engine_config *config);
void target_set_free(struct target_set *set);

/* Makes the target that the engine is attached to. */
struct target *target_set_add_first(struct target_set *set, pid_t pid);
/* Adds the other processes of selection_find(), and all that a look finds. One that cannot be
 * traced is noted, and left out. */
void target_set_add_rest(struct target_set *set, const struct tid_list *pids);

/* At time 0 of the profile. */
void target_set_start(struct target_set *set);
/* Whether a look is needed before this round. A lone target that has been recorded for a second,
 * and is still the same program, can do with one now and then. */
bool target_set_needs_look(const struct target_set *set);
/* With `forced` it does all its work, however recently it did. */
void target_set_look(struct target_set *set, bool forced);
/* After the round that followed a look. `first_thread` is the count of threads before it. One that
 * the look has found, and that ended before the engine could sample it, gets a sample all the same.
 */
void target_set_end_round(struct target_set *set, size_t first_thread);
/* After any call of the engine: drops the targets that it has ended. */
void target_set_drop_ended(struct target_set *set);
/* After the last round. */
void target_set_finish(struct target_set *set);

#endif
