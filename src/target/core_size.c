#include "target/core_size.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "target/maps.h"
#include "target/process.h"

/* Bits of coredump_filter, as in core(5). */
enum {
    DUMP_PRIVATE_ANONYMOUS = 1 << 0,
    DUMP_SHARED_ANONYMOUS = 1 << 1,
    DUMP_PRIVATE_FILE = 1 << 2,
    DUMP_SHARED_FILE = 1 << 3,
    DUMP_ELF_HEADERS = 1 << 4,
    DEFAULT_FILTER = 0x33,
};

/* Above the size of a thread's stack, of which there may be thousands. */
enum {
    SMALLEST_UNTOUCHED = 16 << 20
};

static bool is_dumped(const struct mapping *mapping, bool written, unsigned long filter)
{
    bool anonymous = !strchr(mapping->path, '/') || mapping->deleted;
    if (mapping->shared)
        return filter & (anonymous ? DUMP_SHARED_ANONYMOUS : DUMP_SHARED_FILE);
    if ((anonymous || written) && (filter & DUMP_PRIVATE_ANONYMOUS))
        return true;
    return !anonymous &&
           ((filter & DUMP_PRIVATE_FILE) || (mapping->offset == 0 && (filter & DUMP_ELF_HEADERS)));
}

static void add_mapping(struct core_plan *plan, const struct mapping *mapping, bool written)
{
    uint64_t size = mapping->end - mapping->start;
    if (!strchr(mapping->path, '/') && !mapping->shared && !written && size >= SMALLEST_UNTOUCHED)
        ARRAY_PUSH(plan->untouched, plan->untouched_count, plan->untouched_capacity,
                   (struct address_range){mapping->start, mapping->end});
    else
        plan->size += size;
}

struct core_plan core_plan_from_smaps(const char *smaps, unsigned long filter)
{
    char *text = must_strdup(smaps);
    char *position = NULL;
    struct mapping mapping = {.path = ""}, heading;
    bool written = false;
    struct core_plan plan = {0};
    for (char *line = strtok_r(text, "\n", &position); line;
         line = strtok_r(NULL, "\n", &position)) {
        if (text_starts_with(line, "Anonymous:") || text_starts_with(line, "Swap:")) {
            written |= strtoull(strchr(line, ':') + 1, NULL, 10) > 0;
        } else if (text_starts_with(line, "VmFlags:")) {
            if (!strstr(line, " dd") && !strstr(line, " io") &&
                is_dumped(&mapping, written, filter))
                add_mapping(&plan, &mapping, written);
        } else if (mapping_parse(line, &heading)) {
            mapping = heading;
            written = false;
        }
    }
    free(text);
    return plan;
}

struct core_plan process_core_plan(pid_t pid)
{
    struct buffer text = {0};
    pid_t thread = process_live_thread(pid);
    bool has_filter = task_read_file(thread, "coredump_filter", &text);
    unsigned long filter = has_filter ? strtoul(buffer_text(&text), NULL, 16) : DEFAULT_FILTER;
    task_read_file(thread, "smaps", &text);
    struct core_plan plan = core_plan_from_smaps(buffer_text(&text), filter);
    buffer_free(&text);
    return plan;
}

uint64_t process_core_size(pid_t pid)
{
    struct core_plan plan = process_core_plan(pid);
    free(plan.untouched);
    return plan.size;
}
