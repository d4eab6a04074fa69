#include "tui/model/function_tables.h"

#include <stdlib.h>

static void build_from_diff(struct function_tables *functions, struct shown_view *shown)
{
    struct flat_table *table = &functions->tables[LIST_ALL];
    size_t count;
    calltree_init(&functions->merged, shown->profile, false);
    for (size_t i = 0; i < shown->diff->pool_count; i++)
        calltree_add_thread(&functions->merged, shown->diff->pools[i].now);
    calltree_finish(&functions->merged);
    functions->changes = diff_functions(shown->diff, DIFF_MERGED, &count);
    for (size_t i = 0; i < count; i++) {
        const struct diff_row *change = &functions->changes[i];
        struct flat_row row = {change->name, change->frame, change->self.size, change->total.size};
        ARRAY_PUSH(table->rows, table->count, table->capacity, row);
        *int_map_slot(&functions->change_by_name, change->name) = i;
    }
}

bool function_tables_build_some(struct function_tables *functions, struct shown_view *shown)
{
    struct calltree *tree = &functions->merged;
    if (functions->ready)
        return false;
    if (shown->diff) {
        build_from_diff(functions, shown);
    } else if (!tree->count) {
        calltree_mirror(tree, shown->profile);
        return true;
    } else {
        flat_functions(&functions->tables[LIST_ALL], tree);
    }
    functions->ready = true;
    return false;
}

void function_tables_free(struct function_tables *functions)
{
    for (size_t i = 0; i < LIST_COUNT; i++)
        flat_free(&functions->tables[i]);
    calltree_free(&functions->merged);
    free(functions->changes);
    int_map_free(&functions->change_by_name);
    *functions = (struct function_tables){0};
}

void function_tables_find_neighbours(struct function_tables *functions, string_id name)
{
    if (functions->neighbours_of == name + 1)
        return;
    functions->neighbours_of = name + 1;
    flat_neighbours(&functions->tables[LIST_CALLERS], &functions->tables[LIST_CALLEES],
                    &functions->merged, name);
}

const struct diff_row *function_tables_change(const struct function_tables *functions,
                                              string_id name)
{
    const uint64_t *place = int_map_find(&functions->change_by_name, name);
    return &functions->changes[place ? *place : 0];
}
