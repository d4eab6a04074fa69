#include "profile/view/summary.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "profile/view/names.h"

/* Inlining puts about this many frames between the system call and the lock's public name. */
enum {
    LOCK_SEARCH_DEPTH = 10
};

/* glibc and musl, whose internal names are the public ones behind "__" or "__GI___". */
static bool is_libc_lock(const char *name)
{
    static const char *const prefixes[] = {
        "lll_lock_wait",
        "lll_clocklock",
        "lll_timedlock",
        "lll_robust_lock_wait",
        "futex_lock_pi",
        "pthread_mutex_lock",
        "pthread_mutex_timedlock",
        "pthread_mutex_clocklock",
        "pthread_mutex_cond_lock",
        "pthread_rwlock_",
        "mtx_lock",
        "mtx_timedlock",
    };
    if (strcmp(name, "__lock") == 0 || strcmp(name, "__lockfile") == 0)
        return true;
    name += text_starts_with(name, "__GI_") ? strlen("__GI_") : 0;
    name += strspn(name, "_");
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

/* Rust's std and parking_lot, and Abseil, which go to the kernel without libc's locks. */
static bool is_library_lock(const char *name)
{
    static const char *const endings[] = {
        "lock_contended",   "read_contended",      "write_contended", "lock_slow",
        "lock_shared_slow", "lock_exclusive_slow", "Mutex::LockSlow",
    };
    if (!strstr(name, "_contended") && !strstr(name, "_slow") && !strstr(name, "LockSlow"))
        return false;
    struct buffer bare = {0};
    short_name(&bare, name);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        found |= text_ends_with(buffer_text(&bare), endings[i]);
    buffer_free(&bare);
    return found;
}

bool stack_waits_for_lock(const struct profile *profile, stack_id stack)
{
    for (size_t depth = 0; stack && depth < LOCK_SEARCH_DEPTH;) {
        const struct frame *frame = &profile->frames[profile->stacks[stack].frame];
        const char *name = profile_text(profile, frame->name);
        if (is_libc_lock(name) || is_library_lock(name))
            return true;
        depth += !(frame->flags & FRAME_KERNEL);
        stack = profile->stacks[stack].parent;
    }
    return false;
}

static string_id innermost_name(const struct profile *profile, stack_id stack)
{
    return profile->frames[profile->stacks[stack].frame].name;
}

/* Whether the stack ends before it shows what the wait is for, as in a musl without unwind
 * tables, where locks and condition variables both come down to __timedwait. */
static bool hides_its_wait(const struct profile *profile, stack_id stack)
{
    if (!stack)
        return true;
    for (; stack; stack = profile->stacks[stack].parent) {
        const struct frame *frame = &profile->frames[profile->stacks[stack].frame];
        const char *name = profile_text(profile, frame->name);
        if (!(frame->flags & (FRAME_KERNEL | FRAME_UNNAMED)) && !strstr(name, "futex") &&
            !strstr(name, "syscall") && !text_starts_with(name, "__timedwait"))
            return strcmp(name, FRAME_NAME_CUT) == 0;
    }
    return false;
}

static bool same_functions(const struct profile *profile, stack_id a, stack_id b)
{
    while (a != b && a && b && innermost_name(profile, a) == innermost_name(profile, b)) {
        a = profile->stacks[a].parent;
        b = profile->stacks[b].parent;
    }
    return a == b;
}

bool thread_is_idle(const struct profile *profile, const struct thread *thread)
{
    if (!thread->run_count)
        return false;
    stack_id stack = thread->runs[0].activity.stack;
    for (size_t i = 0; i < thread->run_count; i++) {
        const struct run *run = &thread->runs[i];
        if (run_state(profile, run) != STATE_SLEEPING ||
            !same_functions(profile, stack, run->activity.stack))
            return false;
    }
    return !stack_waits_for_lock(profile, stack) && !hides_its_wait(profile, stack);
}

/* Weights by stack. */
struct tally {
    struct int_map places; /* its entries are in step with `weights` */
    double *weights;
    size_t count, capacity;
};

static void tally_add(struct tally *tally, stack_id stack, double weight)
{
    uint64_t *place = int_map_slot(&tally->places, stack);
    if (!*place) {
        ARRAY_PUSH(tally->weights, tally->count, tally->capacity, 0);
        *place = tally->count;
    }
    tally->weights[*place - 1] += weight;
}

static void tally_free(struct tally *tally)
{
    int_map_free(&tally->places);
    free(tally->weights);
}

static double weight_on_locks(const struct profile *profile, const struct tally *tally)
{
    double weight = 0;
    for (size_t i = 0; i < tally->count; i++)
        if (stack_waits_for_lock(profile, (stack_id)tally->places.entries[i].key))
            weight += tally->weights[i];
    return weight;
}

static double weight_at_rest(const struct profile *profile, const struct tally *tally)
{
    if (!tally->count)
        return 0;
    size_t commonest = 0;
    for (size_t i = 1; i < tally->count; i++)
        if (tally->weights[i] > tally->weights[commonest])
            commonest = i;
    stack_id stack = (stack_id)tally->places.entries[commonest].key;
    return stack_waits_for_lock(profile, stack) ? 0 : tally->weights[commonest];
}

struct thread_summary thread_summarize(const struct profile *profile, const struct thread *thread)
{
    struct thread_summary summary = {0};
    struct tally sleeping = {0}, unknown = {0};
    for (size_t i = 0; i < thread->run_count; i++) {
        const struct run *run = &thread->runs[i];
        enum thread_state state = run_state(profile, run);
        summary.weight += run->weight;
        summary.states[state] += run->weight;
        if (state == STATE_SLEEPING || state == STATE_UNKNOWN)
            tally_add(state == STATE_SLEEPING ? &sleeping : &unknown, run->activity.stack,
                      run->weight);
        else
            summary.active += run->weight;
    }
    summary.active += weight_on_locks(profile, &sleeping);
    summary.active += summary.states[STATE_UNKNOWN] - weight_at_rest(profile, &unknown);
    tally_free(&sleeping);
    tally_free(&unknown);
    return summary;
}
