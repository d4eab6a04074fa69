#include "target/free_memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/buffer.h"

/* The number after `label` in a file; `absent` if there is none, as in a limit of "max". */
static uint64_t number_in(const char *folder, const char *name, const char *label, uint64_t absent)
{
    struct buffer text = {0};
    char *path = must_format("%s/%s", folder, name);
    const char *at = buffer_read_file(&text, path) ? strstr(buffer_text(&text), label) : NULL;
    char *end = NULL;
    uint64_t number = at ? strtoull(at + strlen(label), &end, 10) : absent;
    if (at && end == at + strlen(label))
        number = absent;
    free(path);
    buffer_free(&text);
    return number;
}

static uint64_t lowered(uint64_t room, uint64_t limit, uint64_t used)
{
    uint64_t left = limit > used ? limit - used : 0;
    return left < room ? left : room;
}

/* A version of control groups. The usage leaves out the page cache, which can be reclaimed. */
struct hierarchy {
    const char *top;
    const char *label; /* before our group in /proc/self/cgroup */
    const char *limit_file, *usage_label;
};

static uint64_t lowered_by_groups(uint64_t room, const struct hierarchy *hierarchy)
{
    struct buffer groups = {0};
    buffer_read_file(&groups, "/proc/self/cgroup");
    const char *own = strstr(buffer_text(&groups), hierarchy->label);
    own = own ? own + strlen(hierarchy->label) : "";
    char *folder = must_format("%s%.*s/", hierarchy->top, (int)strcspn(own, "\n"), own);
    for (char *slash; (slash = strrchr(folder + strlen(hierarchy->top), '/'));) {
        *slash = '\0';
        uint64_t limit = number_in(folder, hierarchy->limit_file, "", UINT64_MAX);
        if (limit != UINT64_MAX)
            room =
                lowered(room, limit, number_in(folder, "memory.stat", hierarchy->usage_label, 0));
    }
    free(folder);
    buffer_free(&groups);
    return room;
}

static uint64_t lowered_by_limit(uint64_t room, struct rlimit limit, const char *usage_label)
{
    if (limit.rlim_cur == RLIM_INFINITY)
        return room;
    return lowered(room, limit.rlim_cur, number_in("/proc/self", "status", usage_label, 0) << 10);
}

uint64_t memory_available(void)
{
    static const struct hierarchy hierarchies[] = {
        {"/sys/fs/cgroup/memory", ":memory:", "memory.limit_in_bytes", "total_rss "},
        {"/sys/fs/cgroup", "0::", "memory.max", "anon "},
    };
    uint64_t room = number_in("/proc", "meminfo", "MemAvailable:", UINT64_MAX >> 10) << 10;
    for (size_t i = 0; i < COUNT_OF(hierarchies); i++)
        room = lowered_by_groups(room, &hierarchies[i]);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        room = lowered_by_limit(room, limit, "VmSize:");
    if (getrlimit(RLIMIT_DATA, &limit) == 0)
        room = lowered_by_limit(room, limit, "VmData:");
    return room;
}
