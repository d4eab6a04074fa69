#include "analysis/diff_functions.h"

#include <stdlib.h>
#include <string.h>

/* A function has two keys: twice its row for self, and the next for total. */
struct table {
    const struct profile *profile;
    struct diff_row *rows;
    size_t count, capacity;
    uint32_t *by_name; /* its row plus 1 */
};

static void list_functions(struct table *table, const struct thread *thread)
{
    const struct profile *profile = table->profile;
    for (size_t i = 0; i < thread->run_count; i++) {
        for (stack_id at = thread->runs[i].activity.stack; at; at = profile->stacks[at].parent) {
            frame_id frame = profile->stacks[at].frame;
            string_id name = profile->frames[frame].name;
            if (table->by_name[name])
                continue;
            struct diff_row row = {.name = name, .frame = frame};
            ARRAY_PUSH(table->rows, table->count, table->capacity, row);
            table->by_name[name] = (uint32_t)table->count;
        }
    }
}

static void find_functions(void *context, struct visit_counter *counter,
                           const struct segment *segment)
{
    const struct table *table = context;
    const struct profile *profile = table->profile;
    for (stack_id at = segment->stack; at; at = profile->stacks[at].parent) {
        uint32_t row = table->by_name[profile->frames[profile->stacks[at].frame].name] - 1;
        if (at == segment->stack)
            visits_add(counter, 2 * row, segment->start, segment->weight);
        visits_add(counter, 2 * row + 1, segment->start, segment->weight);
    }
}

static int by_biggest_change(const void *left, const void *right, void *profile)
{
    const struct diff_row *a = left, *b = right;
    if (a->self.size != b->self.size)
        return a->self.size < b->self.size ? 1 : -1;
    if (a->total.size != b->total.size)
        return a->total.size < b->total.size ? 1 : -1;
    return strcmp(profile_text(profile, a->name), profile_text(profile, b->name));
}

struct diff_row *diff_functions(const struct diff *diff, size_t pool, size_t *count)
{
    struct table table = {
        .profile = diff->profile,
        .by_name = must_calloc(diff->profile->strings.count, sizeof *table.by_name),
    };
    for (size_t i = 0; i < diff->pool_count; i++) {
        if (pool == DIFF_MERGED || pool == i) {
            list_functions(&table, diff->pools[i].now);
            list_functions(&table, diff->pools[i].base);
        }
    }
    struct change *changes = diff_changes(diff, pool, 2 * table.count, find_functions, &table);
    for (size_t i = 0; i < table.count; i++) {
        table.rows[i].self = changes[2 * i];
        table.rows[i].total = changes[2 * i + 1];
    }
    if (table.count)
        qsort_r(table.rows, table.count, sizeof *table.rows, by_biggest_change, diff->profile);
    free(changes);
    free(table.by_name);
    *count = table.count;
    return table.rows;
}
