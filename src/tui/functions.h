/* The functions of a scene, of all its threads, with their callers and callees. */
#ifndef WALLPROF_TUI_FUNCTIONS_H
#define WALLPROF_TUI_FUNCTIONS_H

#include "analysis/diff_functions.h"
#include "analysis/flat.h"
#include "tui/scene.h"

enum function_list {
    LIST_ALL,
    LIST_CALLERS,
    LIST_CALLEES,
    LIST_COUNT,
};

/* Starts as {0}. */
struct functions {
    struct flat_table tables[LIST_COUNT]; /* in a diff, LIST_ALL has the sizes of the changes */
    bool ready;
    string_id neighbours_of; /* whose callers and callees are in the tables, plus 1 */

    struct calltree merged;   /* in a diff, of the new side */
    struct diff_row *changes; /* in a diff */
    struct int_map change_by_name;
};

/* Does a part of the work. Returns true while there is more. */
bool functions_build_some(struct functions *functions, struct scene *scene);
/* Leaves it as {0}. */
void functions_free(struct functions *functions);

/* These two need it to be ready. The first fills the tables of callers and callees. */
void functions_find_neighbours(struct functions *functions, string_id name);
/* Only in a diff. */
const struct diff_row *functions_change(const struct functions *functions, string_id name);

#endif
