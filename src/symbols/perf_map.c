#include "symbols/perf_map.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "symbols/elf/files.h"

enum {
    LINE_LIMIT = 4096,    /* a longer name is cut */
    SIZE_LIMIT = 1 << 30, /* the rest of a longer map is not read */
    CLOCK_SLACK = 60,     /* seconds by which the time of day may have been set since */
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
static bool read_line(FILE *map, char line[LINE_LIMIT], size_t *budget)
{
    size_t length = 0;
    for (int byte; *budget && (byte = getc_unlocked(map)) != EOF; --*budget) {
        if (byte == '\n') {
            line[length && line[length - 1] == '\r' ? length - 1 : length] = '\0';
            return true;
        }
        if (length < LINE_LIMIT - 1)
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

void perf_map_lookup(FILE *map, struct location *locations, size_t count)
{
    char line[LINE_LIMIT];
    for (size_t budget = SIZE_LIMIT; read_line(map, line, &budget);) {
        char *name = line;
        uint64_t start, size;
        if (!take_hex(&name, &start) || !take_hex(&name, &size) || !*name)
            continue;
        for (size_t i = locations_from(locations, count, start);
             i < count && locations[i].address - start < size; i++)
            location_set_name(&locations[i], must_strdup(name));
    }
}
