/* The lines of a call tree as gdbpmp, uwpmp and wallprof print it:
 *
 *     Thread: 1 (NAME) - 100 samples
 *      |+ 36.00% FUNCTION
 */
#ifndef WALLPROF_FORMAT_TEXT_TREE_TREE_LINE_H
#define WALLPROF_FORMAT_TEXT_TREE_TREE_LINE_H

#include "format/text/common/import.h"

/* What the bars before a node are made of. */
#define TREE_INDENT " |"

struct tree_heading {
    struct parsed_thread thread;
    double weight;
    enum weight_unit unit;
    /* Only wallprof prints these. */
    int32_t members;
    bool is_cpu_only, has_empty_stacks;
};

struct tree_node {
    size_t column, name_column;
    double percent;
};

bool tree_parse_heading(const char *text, struct tree_heading *heading);
bool tree_parse_node(const char *text, struct tree_node *node);

#endif
