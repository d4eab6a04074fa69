#include "symbols/perf_map.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "symbols/elf/files.h"

enum {
    CLOCK_SLACK = 60 /* seconds by which the time of day may have been set since */
};

FILE *perf_map_open(const struct process_context *process)
{
    char name[64];
    snprintf(name, sizeof name, "perf-%d.map", process->inner_id);
    int fd = process->tmp < 0 ? -1 : file_open_regular(process->tmp, name);
    if (fd < 0)
        return NULL;
    struct stat status;
    bool own = fstat(fd, &status) == 0 && (status.st_uid == process->uid || status.st_uid == 0) &&
               status.st_mtime >= process->started - CLOCK_SLACK;
    FILE *map = own ? fdopen(fd, "r") : NULL;
    if (!map)
        close(fd);
    return map;
}

/* False at the end, where a line without its newline is still being written. */
static bool read_line(struct perf_map_reader *reader)
{
    char *line = reader->line;
    size_t length = 0;
    uint64_t at = reader->end;
    for (int byte; at++ < PERF_MAP_SIZE_LIMIT && (byte = getc_unlocked(reader->map)) != EOF;) {
        if (byte == '\n') {
            line[length && line[length - 1] == '\r' ? length - 1 : length] = '\0';
            reader->offset = reader->end;
            reader->end = at;
            return true;
        }
        if (length < sizeof reader->line - 1)
            line[length++] = (char)byte;
    }
    return false;
}

static bool take_hex(char **cursor, uint64_t *number)
{
    if (!isxdigit((unsigned char)**cursor))
        return false;
    *number = strtoull(*cursor, cursor, 16);
    size_t blanks = strspn(*cursor, " \t");
    *cursor += blanks;
    return blanks > 0;
}

bool perf_map_next(struct perf_map_reader *reader)
{
    while (read_line(reader)) {
        reader->name = reader->line;
        if (take_hex(&reader->name, &reader->start) && take_hex(&reader->name, &reader->size) &&
            *reader->name)
            return true;
    }
    return false;
}

void perf_map_lookup(FILE *map, struct location *locations, size_t count)
{
    for (struct perf_map_reader at = {.map = map}; perf_map_next(&at);)
        for (size_t i = locations_from(locations, count, at.start);
             i < count && locations[i].address - at.start < at.size; i++)
            location_set_name(&locations[i], must_strdup(at.name));
}
