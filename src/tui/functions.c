#include "tui/functions.h"

#include <stdlib.h>

static void build_diff(struct functions *functions, struct scene *scene)
{
    struct flat_table *table = &functions->tables[LIST_ALL];
    size_t count;
    calltree_init(&functions->merged, scene->profile, false);
    for (size_t i = 0; i < scene->diff->pool_count; i++)
        calltree_add_thread(&functions->merged, scene->diff->pools[i].now);
    calltree_finish(&functions->merged);
    functions->changes = diff_functions(scene->diff, DIFF_MERGED, &count);
    for (size_t i = 0; i < count; i++) {
        const struct diff_row *change = &functions->changes[i];
        struct flat_row row = {change->name, change->frame, change->self.size, change->total.size};
        ARRAY_PUSH(table->rows, table->count, table->capacity, row);
        *int_map_slot(&functions->change_by_name, change->name) = i;
    }
}

bool functions_build_some(struct functions *functions, struct scene *scene)
{
    struct calltree *tree = &functions->merged;
    if (functions->ready)
        return false;
    if (scene->diff) {
        build_diff(functions, scene);
    } else if (!tree->count) {
        calltree_mirror(tree, scene->profile);
        return true;
    } else {
        flat_functions(&functions->tables[LIST_ALL], tree);
    }
    functions->ready = true;
    return false;
}

void functions_free(struct functions *functions)
{
    for (size_t i = 0; i < LIST_COUNT; i++)
        flat_free(&functions->tables[i]);
    calltree_free(&functions->merged);
    free(functions->changes);
    int_map_free(&functions->change_by_name);
    *functions = (struct functions){0};
}

void functions_find_neighbours(struct functions *functions, string_id name)
{
    if (functions->neighbours_of == name + 1)
        return;
    functions->neighbours_of = name + 1;
    flat_neighbours(&functions->tables[LIST_CALLERS], &functions->tables[LIST_CALLEES],
                    &functions->merged, name);
}

const struct diff_row *functions_change(const struct functions *functions, string_id name)
{
    const uint64_t *place = int_map_find(&functions->change_by_name, name);
    return &functions->changes[place ? *place : 0];
}
