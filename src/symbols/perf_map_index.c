#include "symbols/perf_map_index.h"

#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

enum {
    COMPARED_SIZE = 4096 /* of what was read last, to tell a longer file from another one */
};

struct range {
    uint64_t first, last;
    uint64_t line; /* its offset in the file */
    char *name;    /* NULL until it is wanted */
};

static int by_overlap(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return (a->first > b->last) - (a->last < b->first);
}

static void free_range(void *range)
{
    free(((struct range *)range)->name);
    free(range);
}

void perf_map_index_free(struct perf_map_index *index)
{
    tdestroy(index->ranges, free_range);
    *index = (struct perf_map_index){0};
}

static struct range *find_range(struct perf_map_index *index, uint64_t first, uint64_t last)
{
    struct range **found =
        tfind(&(struct range){.first = first, .last = last}, &index->ranges, by_overlap);
    return found ? *found : NULL;
}

static void insert_range(struct perf_map_index *index, uint64_t first, uint64_t last, uint64_t line)
{
    struct range *range = must_malloc(sizeof *range);
    *range = (struct range){.first = first, .last = last, .line = line};
    if (!tsearch(range, &index->ranges, by_overlap))
        exit_out_of_memory();
}

static void add_entry(struct perf_map_index *index, const struct perf_map_reader *entry)
{
    uint64_t first = entry->start, last;
    if (__builtin_add_overflow(first, entry->size - 1, &last))
        last = UINT64_MAX;
    for (struct range *old; (old = find_range(index, first, last)); free_range(old)) {
        tdelete(old, &index->ranges, by_overlap);
        if (old->first < first)
            insert_range(index, old->first, first - 1, old->line);
        if (old->last > last)
            insert_range(index, last + 1, old->last, old->line);
    }
    insert_range(index, first, last, entry->offset);
}

static uint64_t hash_before(FILE *map, uint64_t end)
{
    char bytes[COMPARED_SIZE];
    size_t size = end < sizeof bytes ? (size_t)end : sizeof bytes;
    ssize_t got = pread(fileno(map), bytes, size, (off_t)(end - size));
    return got > 0 ? hash_bytes(bytes, (size_t)got) : 0;
}

static void read_new_lines(struct perf_map_index *index, FILE *map)
{
    struct stat status;
    if (fstat(fileno(map), &status) != 0 ||
        (status.st_size == index->size && status.st_mtim.tv_sec == index->modified.tv_sec &&
         status.st_mtim.tv_nsec == index->modified.tv_nsec))
        return;
    if (status.st_size <= index->size || hash_before(map, index->end) != index->end_hash)
        perf_map_index_free(index);

    struct perf_map_reader reader = {.map = map, .end = index->end};
    if (fseeko(map, (off_t)reader.end, SEEK_SET) != 0)
        return;
    while (perf_map_next(&reader))
        if (reader.size)
            add_entry(index, &reader);
    index->end = reader.end;
    index->end_hash = hash_before(map, reader.end);
    index->size = status.st_size;
    index->modified = status.st_mtim;
}

/* NULL if the line is no longer the range's. */
static char *read_name(FILE *map, const struct range *range)
{
    struct perf_map_reader reader = {.map = map, .end = range->line};
    bool is_same = fseeko(map, (off_t)range->line, SEEK_SET) == 0 && perf_map_next(&reader) &&
                   reader.start <= range->first && range->last - reader.start < reader.size;
    return is_same ? must_strdup(reader.name) : NULL;
}

void perf_map_index_lookup(struct perf_map_index *index, FILE *map, struct location *locations,
                           size_t count)
{
    read_new_lines(index, map);
    for (size_t i = 0; i < count; i++) {
        struct range *range = find_range(index, locations[i].address, locations[i].address);
        if (range && (range->name || (range->name = read_name(map, range))))
            location_set_name(&locations[i], must_strdup(range->name));
    }
}
