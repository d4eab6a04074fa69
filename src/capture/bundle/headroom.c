#include "capture/bundle/headroom.h"

#include <stdlib.h>
#include <string.h>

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

static uint64_t lowered(uint64_t room, const char *folder, const char *limit_file,
                        const char *usage_label)
{
    uint64_t limit = number_in(folder, limit_file, "", UINT64_MAX);
    /* Not the whole usage: the page cache gives way. */
    uint64_t used = number_in(folder, "memory.stat", usage_label, 0);
    uint64_t left = limit > used ? limit - used : 0;
    return left < room ? left : room;
}

uint64_t memory_headroom(void)
{
    uint64_t room = number_in("/proc", "meminfo", "MemAvailable:", UINT64_MAX >> 10) << 10;
    room = lowered(room, "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss ");

    struct buffer groups = {0};
    buffer_read_file(&groups, "/proc/self/cgroup");
    const char *own = strstr(buffer_text(&groups), "0::/");
    own = own ? own + strlen("0::") : "";
    static const char top[] = "/sys/fs/cgroup";
    char *folder = must_format("%s%.*s/", top, (int)strcspn(own, "\n"), own);
    for (char *slash; (slash = strrchr(folder + strlen(top), '/'));) {
        *slash = '\0';
        room = lowered(room, folder, "memory.max", "anon ");
    }
    free(folder);
    buffer_free(&groups);
    return room;
}
