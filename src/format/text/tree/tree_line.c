#include "format/text/tree/tree_line.h"

#include <string.h>

#include "format/text/common/scan.h"

static bool scan_amount(const char **at, struct tree_heading *heading)
{
    static const struct {
        const char *word;
        enum weight_unit unit;
        double scale;
    } units[] = {
        {"sample", UNIT_SAMPLES, 1},    {"event", UNIT_EVENTS, 1},     {"us", UNIT_MICROSECONDS, 1},
        {"ms", UNIT_MICROSECONDS, 1e3}, {"s", UNIT_MICROSECONDS, 1e6},
    };
    if (!scan_real(at, &heading->weight) || heading->weight > LIMIT_WEIGHT || !scan_blanks(at))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (scan_literal(at, units[i].word)) {
            scan_literal(at, "s");
            heading->unit = units[i].unit;
            heading->weight *= units[i].scale;
            return true;
        }
    }
    return false;
}

static bool parse_annotations(const char *at, struct tree_heading *heading)
{
    at = skip_blanks(at);
    if (!scan_literal(&at, "("))
        return !*at;
    heading->is_cpu_only = strstr(at, "CPU time only") != NULL;
    heading->has_empty_stacks = strstr(at, "without a stack") != NULL;
    const char *pid = strstr(at, "pid ");
    if (pid && scan_literal(&pid, "pid "))
        scan_id(&pid, &heading->thread.pid);
    int32_t members;
    if (scan_id(&at, &members) && scan_literal(&at, " threads"))
        heading->members = members;
    return true;
}

/* gdbpmp shows gdb's number for the thread. uwpmp has no colon, and shows the tid. */
bool tree_parse_heading(const char *text, struct tree_heading *heading)
{
    const char *at = skip_blanks(text), *name_end = NULL;
    *heading = (struct tree_heading){0};
    if (!scan_literal(&at, "Thread"))
        return false;
    int32_t *id = scan_literal(&at, ":") ? &heading->thread.number : &heading->thread.tid;
    if (!scan_blanks(&at) || !scan_id(&at, id) || !scan_literal(&at, " ("))
        return false;
    for (const char *found = at; (found = strstr(found, ") - ")); found++)
        name_end = found;
    if (!name_end)
        return false;
    heading->thread.name = (struct bytes){at, (size_t)(name_end - at)};
    at = name_end + strlen(") - ");
    return scan_amount(&at, heading) && parse_annotations(at, heading);
}

bool tree_parse_node(const char *text, struct tree_node *node)
{
    node->column = strspn(text, TREE_INDENT);
    const char *at = text + node->column;
    if (!scan_literal(&at, "+ ") || !scan_real(&at, &node->percent) || node->percent > 100 ||
        !scan_literal(&at, "%") || (*at && !scan_literal(&at, " ")))
        return false;
    node->name_column = (size_t)(at - text);
    return true;
}
