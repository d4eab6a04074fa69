#include "symbols/space/mmap_records.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/outfile.h"
#include "base/text.h"

enum {
    MOST_REFRESHES = 4
};

struct recorded_code {
    uint64_t start, end;
    char *name;
};

static void remove_code(struct mmap_records *records, uint64_t start, uint64_t end)
{
    for (size_t i = records->count; i-- > 0;) {
        struct recorded_code *code = &records->code[i];
        if (code->start < end && start < code->end) {
            free(code->name);
            *code = records->code[--records->count];
        }
    }
    records->checked_generation = 0;
}

static void add_code(struct mmap_records *records, uint64_t start, uint64_t end, const char *path)
{
    struct recorded_code code = {start, end, must_strdup(path_leaf(path))};
    if (text_ends_with(code.name, " (deleted)"))
        *strrchr(code.name, ' ') = '\0';
    ARRAY_PUSH(records->code, records->count, records->capacity, code);
}

/* A library can be replaced while it is being read, so it takes two refreshes that agree. */
static void refresh(struct mmap_records *records)
{
    for (int i = 0; i < MOST_REFRESHES; i++) {
        records->refreshed_at = clock_now();
        if (!live_space_refresh(records->space))
            return;
    }
}

void mmap_records_reset(struct mmap_records *records)
{
    remove_code(records, 0, UINT64_MAX);
    refresh(records);
    for (size_t i = 0; i < records->space->region_count; i++) {
        const struct region *region = &records->space->regions[i];
        if (region->image)
            add_code(records, region->start, region->end, region->path);
    }
}

void mmap_records_inherit(struct mmap_records *records, const struct mmap_records *parent)
{
    for (size_t i = 0; i < parent->count; i++)
        add_code(records, parent->code[i].start, parent->code[i].end, parent->code[i].name);
    records->checked_generation = 0;
}

void mmap_records_free(struct mmap_records *records)
{
    remove_code(records, 0, UINT64_MAX);
    free(records->code);
}

void mmap_records_note_mmap(struct mmap_records *records, int64_t time, uint64_t start,
                            uint64_t end, const char *path)
{
    if (time > records->mapped_at)
        records->mapped_at = time;
    remove_code(records, start, end);
    /* Anonymous memory is called "//anon". */
    if (path[0] == '/' && path[1] != '/')
        add_code(records, start, end, path);
}

void mmap_records_note_exec(struct mmap_records *records, int64_t time)
{
    mmap_records_note_mmap(records, time, 0, UINT64_MAX, "");
}

/* Code that was moved may have been reported under either name. */
static bool has_name(const struct region *region, const char *name)
{
    return strcmp(path_leaf(region->path), name) == 0 ||
           strcmp(path_leaf(region->image->path), name) == 0;
}

/* A loader may first map a whole file as code, and then parts of it again as data. */
static bool is_outdated(const struct address_space *space, const struct recorded_code *code)
{
    const struct region *first = address_space_find(space, code->start);
    for (size_t i = first ? (size_t)(first - space->regions) : 0; i < space->region_count; i++) {
        const struct region *region = &space->regions[i];
        if (region->start >= code->end)
            break;
        if (region->end > code->start &&
            (region->replaced || (region->image && !has_name(region, code->name))))
            return true;
    }
    return false;
}

void mmap_records_update_space(struct mmap_records *records)
{
    if (records->mapped_at > records->refreshed_at)
        refresh(records);
    if (records->checked_generation == records->space->generation + 1)
        return;
    records->checked_generation = records->space->generation + 1;
    records->outdated = 0;
    for (size_t i = 0; i < records->count; i++) {
        struct recorded_code code = records->code[i];
        if (is_outdated(records->space, &code)) {
            records->code[i] = records->code[records->outdated];
            records->code[records->outdated++] = code;
        }
    }
}

size_t mmap_records_count_valid(const struct mmap_records *records, const uint64_t *addresses,
                                size_t count)
{
    for (size_t i = 0; i < records->outdated; i++)
        for (size_t depth = 0; depth < count; depth++)
            if (addresses[depth] >= records->code[i].start &&
                addresses[depth] < records->code[i].end)
                count = depth;
    return count;
}
