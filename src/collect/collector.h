/* Takes what an engine saw, and builds from it a profile of addresses without names. */
#ifndef WALLPROF_COLLECT_COLLECTOR_H
#define WALLPROF_COLLECT_COLLECTOR_H

#include "collect/compressed_runs.h"
#include "collect/lock_finder.h"
#include "profile/profile.h"
#include "profile/thread_filter.h"
#include "symbols/space/address_space.h"

#define FRAME_NAME_NO_USER_STACK "[no user stack]"

/* Engines may read all of this, and add to `profile` directly: traits, notes, kernel frames, or
 * runs with weights of their own. While they record, its threads lack the runs that are on `shelf`.
 */
struct collector {
    struct profile *profile;
    struct address_space *space; /* NULL if the target is on another machine */
    struct thread_filter filter;
    size_t max_depth;

    int64_t origin; /* the clock_now() that is time 0 of the profile */
    /* The span that this round's samples stand for, in microseconds since `origin`. */
    int64_t round_start, round_end;
    uint64_t round_weight; /* how many samples of each thread it counts for */
    uint64_t rounds_begun;
    int64_t paused; /* nanoseconds, in all */

    struct int_map threads;     /* from a thread id to its index in the profile, plus 1 */
    struct int_map modules;     /* from an image to its module id */
    struct int_map lock_stacks; /* from a hash of an address and the space's generation */
    struct lock_finder locks;
    struct shelf shelf;
    bool is_watched; /* someone keeps reading the whole profile, so no run is shelved */
};

/* Takes over `space`. */
void collector_init(struct collector *collector, pid_t pid, struct address_space *space,
                    const struct thread_filter *filter, size_t max_depth);
void collector_free(struct collector *collector);

/* For the recorder, before each round. */
void collector_begin_round(struct collector *collector, int64_t now, uint64_t weight);
/* For the recorder, after the last round: makes the profile whole. */
void collector_end(struct collector *collector);

/* Notes a thread and its present name, and returns its index in the profile. */
size_t collector_thread(struct collector *collector, pid_t tid, const char *name);
/* The thread has ended: if its id comes again, that is a new thread. */
void collector_retire_thread(struct collector *collector, pid_t tid);
/* Whether -m and -x let a thread of this name be sampled. */
bool collector_wants(const struct collector *collector, const char *name);

/* Interns a stack. `addresses` are the process's, innermost first, with 1 already taken from each
 * return address; `space` must be true for them. A stack that is not `whole`, or is deeper than
 * `max_depth`, is marked as cut. */
stack_id collector_stack(struct collector *collector, const uint64_t *addresses, size_t count,
                         bool whole);

/* A stack of one frame that stands for no code, such as FRAME_NAME_NO_USER_STACK. */
stack_id collector_named_stack(struct collector *collector, const char *name);

/* Fills in `activity->wait` for a thread in `call`, given its stack and a copy of what it waits on.
 * It touches no thread. */
void collector_lock_wait(struct collector *collector, const struct thread_syscall *call,
                         const struct lock_copy *copy, struct activity *activity);
/* The same for a thread that is asleep in a running process: takes the copy too. */
void collector_sleeper_wait(struct collector *collector, pid_t tid,
                            const struct thread_syscall *call, struct activity *activity);

/* Adds this round's sample of a thread. */
void collector_sample(struct collector *collector, size_t thread, const struct activity *activity);

/* Notes that a thread that waited for a lock in the last round has woken since. */
void collector_note_waking(struct collector *collector, size_t thread);

/* Counts a stop of the target, or of one thread, in nanoseconds. */
void collector_pause(struct collector *collector, int64_t length);

/* The state for a letter of /proc/PID/stat. */
enum thread_state state_of_letter(char letter);

#endif
