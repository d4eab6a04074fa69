/* The interface of a way to take stacks. The recorder owns the schedule and the signals; an engine
 * hands threads, states and addresses to the collector, and names nothing. */
#ifndef WALLPROF_ENGINE_ENGINE_H
#define WALLPROF_ENGINE_ENGINE_H

#include "base/error.h"
#include "collect/collector.h"
#include "collect/compaction.h"

struct engine_config {
    pid_t pid;        /* of the first target */
    bool has_several; /* there may be other targets, so that one which fails is only left out */
    /* Set if every child of a target is wanted. An engine that sees a fork may call it, with the
     * time in microseconds of the profile. It returns the child's target, which may have been given
     * to `add_target` already, and otherwise will not be; or NULL. */
    struct target *(*on_fork)(void *context, const struct target *parent, pid_t child,
                              int64_t time);
    void *context;
    int64_t interval; /* the mean time between rounds that was asked for, in nanoseconds */
    bool wakers;      /* record who ends each wait */

    const char *gdb_path; /* NULL for the gdb on PATH */
    bool detach_between_samples;

    /* For a target behind a gdbserver: HOST:PORT, or "| COMMAND". Then `pid` may be 0. */
    const char *server;
    const char *sysroot; /* where copies of its files are; or NULL */
    bool quiet;          /* no progress while they are fetched */
};

enum engine_status {
    ENGINE_OK,
    ENGINE_SKIPPED,      /* this round gave no samples, and a later one may */
    ENGINE_UNSUITED,     /* it would harm the target as that is now, and has not touched it */
    ENGINE_TARGET_ENDED, /* the last one; `add_target` can still give it more */
    ENGINE_FAILED,       /* with an error; the samples so far are good */
};

/* Each engine's own state starts with this. */
struct engine {
    const struct engine_ops *ops;
    bool can_be_replaced; /* set by the recorder: `collect` may return ENGINE_UNSUITED */
};

/* Every operation has a deadline of its own, and returns with the target running. All are called
 * from one thread, as ptrace requires. */
struct engine_ops {
    const char *name;
    /* A pause holds every thread, rather than one: the recorder spaces the rounds to suit. */
    bool stops_whole_process;

    /* Can it run here? If not, says why. Does not touch the target. */
    bool (*probe)(const struct engine_config *config, struct error *error);

    /* Gets ready to collect, or returns NULL. The first three arguments outlive the engine. */
    struct engine *(*attach)(const struct engine_config *config, struct collector *collector,
                             struct target *target, struct error *error);

    /* Between rounds: one more process to sample, and one to sample no further. NULL if it takes
     * only one. If not, it calls collector_end_target() for each that it has done with. */
    bool (*add_target)(struct engine *engine, struct target *target, struct error *error);
    void (*remove_target)(struct engine *engine, struct target *target);

    /* Does whatever is needed between rounds, until the deadline or until `wake_fd` is readable.
     * NULL if that is nothing. */
    enum engine_status (*idle)(struct engine *engine, int64_t deadline, int wake_fd,
                               struct error *error);

    /* Takes one round of samples. */
    enum engine_status (*collect)(struct engine *engine, struct error *error);

    /* Lets go of the target, and hands over any last samples and notes. Safe to call twice.
     * A later `collect` or `dump_core` takes hold again. NULL if it never keeps hold. */
    void (*detach)(struct engine *engine);

    /* Between rounds, before the runs are read: hands over those that it holds back only to save
     * work. NULL if there are never any. */
    void (*catch_up)(struct engine *engine);

    /* Both are for a recording without an end, and NULL if it cannot make one. The first hands over
     * all samples up to `until`, in microseconds of the profile, with a stack or without. It does
     * not wait, and no later sample or amendment reaches back beyond that time. */
    void (*flush)(struct engine *engine, int64_t until);
    id_renumberer *renumber;

    /* Once, after the last `detach` of a recording: the notes on all of it. May be NULL. */
    void (*add_notes)(struct engine *engine);

    /* Writes a core file over `path`, which exists. Gives up once `wake_fd` is readable. Leaves
     * the target detached. NULL if it cannot. */
    bool (*dump_core)(struct engine *engine, const char *path, int wake_fd, struct error *error);

    /* Frees it. The recorder has called `detach`. */
    void (*destroy)(struct engine *engine);
};

#endif
