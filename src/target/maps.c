#include "target/maps.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/sorted.h"
#include "base/text.h"
#include "target/process.h"

enum {
    READ_ATTEMPTS = 4
};

static const char deleted_suffix[] = " (deleted)";
static const char escaped_newline[] = "\\012";

static bool take_number(char **cursor, int base, char after, uint64_t *number)
{
    char *end;
    *number = strtoull(*cursor, &end, base);
    if (end == *cursor || (*end && *end != after))
        return false;
    *cursor = *end ? end + 1 : end;
    return true;
}

static void parse_path(char *path, struct mapping *mapping)
{
    mapping->deleted = text_ends_with(path, deleted_suffix);
    if (mapping->deleted)
        path[strlen(path) - strlen(deleted_suffix)] = '\0';
    for (char *at = path; (at = strstr(at, escaped_newline)); at++) {
        const char *rest = at + strlen(escaped_newline);
        *at = '\n';
        memmove(at + 1, rest, strlen(rest) + 1);
    }
    mapping->path = path;
}

bool mapping_parse(char *line, struct mapping *mapping)
{
    if (!take_number(&line, 16, '-', &mapping->start) ||
        !take_number(&line, 16, ' ', &mapping->end) || strnlen(line, 5) < 5)
        return false;
    mapping->executable = line[2] == 'x';
    mapping->shared = line[3] == 's';
    line += 5;

    uint64_t major, minor;
    if (!take_number(&line, 16, ' ', &mapping->offset) || !take_number(&line, 16, ':', &major) ||
        !take_number(&line, 16, ' ', &minor) || !take_number(&line, 10, ' ', &mapping->inode))
        return false;
    mapping->device = makedev((unsigned)major, (unsigned)minor);
    parse_path(line + strspn(line, " "), mapping);
    return mapping->start < mapping->end;
}

void maps_parse(struct maps *maps)
{
    maps->count = 0;
    char *rest = maps->text.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct mapping mapping;
        if (!mapping_parse(line, &mapping))
            continue;
        /* The file is read in pieces while the mappings change. The later piece wins. */
        while (maps->count && maps->mappings[maps->count - 1].end > mapping.start)
            maps->count--;
        ARRAY_PUSH(maps->mappings, maps->count, maps->capacity, mapping);
    }
}

static bool has_memory(pid_t tid)
{
    char first;
    return readlink(task_path(tid, "exe").text, &first, 1) > 0;
}

pid_t maps_read(struct maps *maps, pid_t pid)
{
    maps->count = 0;
    for (int attempt = 0; attempt <= READ_ATTEMPTS; attempt++) {
        pid_t tid = attempt == 0 ? pid : process_live_thread(pid);
        if (!tid)
            break;
        /* A thread that ends during the read leaves the list short, with no error. */
        if (task_read_file(tid, "maps", &maps->text) && maps->text.length && has_memory(tid)) {
            maps_parse(maps);
            return tid;
        }
    }
    return 0;
}

void maps_free(struct maps *maps)
{
    free(maps->mappings);
    buffer_free(&maps->text);
    *maps = (struct maps){0};
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
    const struct mapping *mapping =
        sorted_at_or_before(maps->mappings, maps->count, sizeof *mapping, address);
    return mapping && address < mapping->end ? mapping : NULL;
}

bool maps_still_have(const struct maps *maps, const struct mapping *earlier)
{
    const struct mapping *now = maps_find(maps, earlier->start);
    return now && mapping_same_file(now, earlier);
}
