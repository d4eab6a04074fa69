#include "format/io/limits.h"

#include <errno.h>
#include <inttypes.h>

/* An id_index is between a quarter and half full, and an array up to a third empty. */
#define INDEXED_SIZE(type) (sizeof(type) * 3 / 2 + 3 * sizeof(struct id_slot))

enum {
    /* A longer one may leave as much again unused in its block of the string table. */
    LONG_NAME_BYTES = 4096
};

bool limit_exceeded(struct error *error, uint64_t limit, const char *what)
{
    return error_set(error, "past wallprof's limit of %" PRIu64 " %s", limit, what);
}

uint64_t limit_memory(const struct limit_usage *usage, const struct profile *profile)
{
    size_t run_size = profile->traits & HAS_TIMES ? sizeof(struct run) : INDEXED_SIZE(struct run);
    return usage->reader_bytes + usage->string_bytes + usage->run_count * run_size +
           profile->strings.count * INDEXED_SIZE(struct string_entry) +
           profile->title_count * sizeof(struct process_title) +
           profile->module_count * INDEXED_SIZE(struct module) +
           profile->frame_count * INDEXED_SIZE(struct frame) +
           profile->stack_count * INDEXED_SIZE(struct stack) +
           profile->thread_count * (sizeof(struct thread) + 4 * sizeof(struct run));
}

bool limit_check(struct limit_usage *usage, const struct profile *profile, struct error *error)
{
    for (; usage->strings_seen < profile->strings.count; usage->strings_seen++) {
        size_t length = profile->strings.entries[usage->strings_seen].length;
        if (length > LIMIT_NAME_BYTES)
            return limit_exceeded(error, LIMIT_NAME_BYTES, "bytes in a name");
        usage->string_bytes += length > LONG_NAME_BYTES ? 2 * length : length + 1;
    }
    if (profile->strings.count > LIMIT_NAMES)
        return limit_exceeded(error, LIMIT_NAMES, "distinct names");
    if (profile->stack_count > LIMIT_NODES)
        return limit_exceeded(error, LIMIT_NODES, "nodes in the call tree");
    if (profile->thread_count > LIMIT_THREADS)
        return limit_exceeded(error, LIMIT_THREADS, "threads");
    bool is_countable = usage->weight <= LIMIT_WEIGHT;
    if (is_countable && limit_memory(usage, profile) <= LIMIT_PROFILE_BYTES)
        return true;
    if (is_countable)
        limit_exceeded(error, LIMIT_PROFILE_BYTES >> 20, "MiB of memory for a profile");
    else
        limit_exceeded(error, (uint64_t)LIMIT_WEIGHT, "for the sum of all counts");
    error->code = is_countable ? ENOMEM : ERANGE;
    return false;
}

bool limit_add_run(struct limit_usage *usage, struct profile *profile, size_t thread,
                   const struct run *run, struct error *error)
{
    size_t before = profile->threads[thread].run_count;
    profile_add_run(profile, thread, run);
    usage->run_count += profile->threads[thread].run_count - before;
    usage->weight += run->weight;
    return limit_check(usage, profile, error);
}
