/* The tables of the Functions pane: all functions, and the callers and callees of one. */
#ifndef WALLPROF_TUI_MODEL_FUNCTION_TABLES_H
#define WALLPROF_TUI_MODEL_FUNCTION_TABLES_H

#include "analysis/diff_functions.h"
#include "analysis/flat.h"
#include "tui/model/shown_view.h"

enum function_list {
    LIST_ALL,
    LIST_CALLERS,
    LIST_CALLEES,
    LIST_COUNT,
};

/* Starts as {0}. */
struct function_tables {
    struct flat_table tables[LIST_COUNT]; /* in a diff, LIST_ALL has the sizes of the changes */
    bool ready;
    string_id neighbours_of; /* whose callers and callees are in the tables, plus 1 */

    struct calltree merged;   /* in a diff, of the new side */
    struct diff_row *changes; /* in a diff */
    struct int_map change_by_name;
};

/* Does a part of the work. Returns true while there is more. */
bool function_tables_build_some(struct function_tables *functions, struct shown_view *shown);
/* Leaves it as {0}. */
void function_tables_free(struct function_tables *functions);

/* These two need it to be ready. The first fills the tables of callers and callees. */
void function_tables_find_neighbours(struct function_tables *functions, string_id name);
/* Only in a diff. */
const struct diff_row *function_tables_change(const struct function_tables *functions,
                                              string_id name);

#endif
