#include "engine/trace/kallsyms.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "base/text.h"

static int by_address(const void *a, const void *b)
{
    uint64_t first = ((const struct kernel_symbol *)a)->address;
    uint64_t second = ((const struct kernel_symbol *)b)->address;
    return (first > second) - (first < second);
}

void kallsyms_load(struct kallsyms *names)
{
    *names = (struct kallsyms){0};
    if (!buffer_read_file(&names->text, "/proc/kallsyms"))
        return;
    /* A line is "ADDRESS TYPE NAME", and perhaps a tab and the module. */
    for (char *rest = names->text.data, *line; (line = strsep(&rest, "\n"));) {
        char *end;
        uint64_t address = strtoull(line, &end, 16);
        if (!address || strlen(end) < 4 || !strchr("tTwW", end[1]))
            continue;
        end[strcspn(end, "\t")] = '\0';
        ARRAY_PUSH(names->symbols, names->count, names->capacity,
                   (struct kernel_symbol){address, end + 3});
    }
    if (names->count)
        qsort(names->symbols, names->count, sizeof *names->symbols, by_address);
}

void kallsyms_free(struct kallsyms *names)
{
    buffer_free(&names->text);
    free(names->symbols);
    int_map_free(&names->frames);
}

static frame_id name_frame(const struct kallsyms *names, struct collector *collector,
                           uint64_t address)
{
    const struct kernel_symbol *symbol =
        sorted_at_or_before(names->symbols, names->count, sizeof *symbol, address);
    /* The tracepoint's own frame is no part of the wait. */
    if (!symbol || text_starts_with(symbol->name, "perf_trace_"))
        return 0;
    return collector_named_frame(collector, symbol->name, FRAME_KERNEL);
}

stack_id kallsyms_stack(struct kallsyms *names, struct collector *collector, const uint64_t *chain,
                        size_t count)
{
    stack_id stack = 0;
    for (size_t i = count; i-- > 0 && chain[i] < (uint64_t)PERF_CONTEXT_MAX;) {
        /* After the marker comes the pc, and then return addresses. */
        uint64_t address = chain[i] - (i > 1);
        uint64_t *known = int_map_slot(&names->frames, address);
        if (!*known)
            *known = (uint64_t)name_frame(names, collector, address) + 1;
        if (*known > 1)
            stack = collector_push(collector, stack, (frame_id)(*known - 1));
    }
    return stack;
}
