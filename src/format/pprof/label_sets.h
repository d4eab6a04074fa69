/* The labels of a profile that goes to a server, where each set of them is a series. So they have
 * no pids or other numbers, and there are few sets. */
#ifndef WALLPROF_FORMAT_PPROF_LABEL_SETS_H
#define WALLPROF_FORMAT_PPROF_LABEL_SETS_H

#include "format/pprof/encoder.h"
#include "format/pprof/weights.h"

enum {
    LABELS_IN_SET = 4,
    MAX_LABEL_SETS = 1000, /* and one for each state, for the rest */
};

struct label_set {
    string_id process, thread, syscall;
    enum thread_state state;
};

/* Samples that are alike in these two are one. */
static inline uint64_t sample_key(uint32_t label_set, stack_id stack)
{
    return (uint64_t)label_set << 32 | stack;
}

static inline uint32_t sample_label_set(const struct keyed_weight *sample)
{
    return (uint32_t)(sample->key >> 32);
}

static inline stack_id sample_stack(const struct keyed_weight *sample)
{
    return (stack_id)sample->key;
}

struct label_sets {
    struct string_table strings;
    struct label_set *items;
    size_t count, capacity;
    struct id_index index; /* of their places plus 1 */
    size_t merged;         /* how many rare sets lost their names and system calls */
};

/* Finds the sets of a profile's runs, and adds each run to `samples` under its sample_key(). */
void label_sets_open(struct label_sets *sets, const struct profile *profile,
                     struct weights *samples);
void label_sets_close(struct label_sets *sets);

void label_sets_get(const struct label_sets *sets, uint32_t index,
                    struct pprof_label labels[LABELS_IN_SET]);

#endif
