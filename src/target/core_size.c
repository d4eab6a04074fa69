#include "target/core_size.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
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

struct mapping {
    struct address_range range;
    bool shared, nameless, anonymous, written, starts_file;
};

static struct mapping parse_heading(const char *line)
{
    char *rest = NULL;
    uint64_t start = strtoull(line, &rest, 16);
    uint64_t end = strtoull(rest + (*rest == '-'), &rest, 16);
    if (strlen(rest) < sizeof " rwxp ")
        return (struct mapping){0};
    bool anonymous = !strchr(rest, '/') || text_ends_with(rest, " (deleted)");
    return (struct mapping){
        .range = {start, end},
        .nameless = !strchr(rest, '/'),
        .shared = rest[4] == 's',
        .anonymous = anonymous,
        .starts_file = !anonymous && strtoull(rest + 5, NULL, 16) == 0,
    };
}

static bool is_dumped(const struct mapping *mapping, unsigned long filter)
{
    if (mapping->shared)
        return filter & (mapping->anonymous ? DUMP_SHARED_ANONYMOUS : DUMP_SHARED_FILE);
    if ((mapping->anonymous || mapping->written) && (filter & DUMP_PRIVATE_ANONYMOUS))
        return true;
    return (!mapping->anonymous && (filter & DUMP_PRIVATE_FILE)) ||
           (mapping->starts_file && (filter & DUMP_ELF_HEADERS));
}

static void add_mapping(struct core_plan *plan, const struct mapping *mapping)
{
    uint64_t size = mapping->range.end - mapping->range.start;
    if (mapping->nameless && !mapping->shared && !mapping->written && size >= SMALLEST_UNTOUCHED)
        ARRAY_PUSH(plan->untouched, plan->untouched_count, plan->untouched_capacity,
                   mapping->range);
    else
        plan->size += size;
}

struct core_plan core_plan_from_smaps(const char *smaps, unsigned long filter)
{
    char *text = must_strdup(smaps);
    char *position = NULL;
    struct mapping mapping = {0};
    struct core_plan plan = {0};
    for (char *line = strtok_r(text, "\n", &position); line;
         line = strtok_r(NULL, "\n", &position)) {
        if (text_starts_with(line, "Anonymous:") || text_starts_with(line, "Swap:")) {
            mapping.written |= strtoull(strchr(line, ':') + 1, NULL, 10) > 0;
        } else if (text_starts_with(line, "VmFlags:")) {
            if (!strstr(line, " dd") && !strstr(line, " io") && is_dumped(&mapping, filter))
                add_mapping(&plan, &mapping);
        } else if (line[strspn(line, "0123456789abcdef")] == '-') {
            mapping = parse_heading(line);
        }
    }
    free(text);
    return plan;
}

struct core_plan process_core_plan(pid_t pid)
{
    char path[64];
    struct buffer text = {0};
    pid_t thread = process_live_thread(pid);
    snprintf(path, sizeof path, "/proc/%d/coredump_filter", thread);
    unsigned long filter =
        buffer_read_file(&text, path) ? strtoul(buffer_text(&text), NULL, 16) : DEFAULT_FILTER;
    snprintf(path, sizeof path, "/proc/%d/smaps", thread);
    buffer_read_file(&text, path);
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
