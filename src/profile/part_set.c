#include "profile/part_set.h"

#include <stdlib.h>
#include <sys/param.h>

#include "profile/join.h"
#include "profile/packed.h"

enum {
    /* About 300 MB, which a file can hold too. */
    MOST_TIMED_RUNS = 4000000,
    /* Seconds on each side of a range, which show what is usual and where a stall began. */
    MARGIN = 60,
};

struct held_part {
    struct metadata meta; /* for its numbers */
    uint32_t traits;
    struct compressed_profile profile; /* no bytes if it is left out */
};

bool part_set_takes(const struct part_set *set, const struct profile *part)
{
    return set->count && set->parts[0].meta.recording == part->meta.recording &&
           set->unit == part->unit;
}

void part_set_add(struct part_set *set, const struct profile *part)
{
    struct held_part held = {part->meta, part->traits, profile_compress(part)};
    ARRAY_PUSH(set->parts, set->count, set->capacity, held);
    set->unit = part->unit;
    set->run_count += profile_run_count(part);
}

void part_set_free(struct part_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->parts[i].profile.bytes);
    free(set->parts);
    *set = (struct part_set){0};
}

struct metadata part_set_extent(const struct part_set *set)
{
    const struct metadata *first = &set->parts[0].meta;
    int64_t end = 0;
    for (size_t i = 0; i < set->count; i++) {
        const struct metadata *meta = &set->parts[i].meta;
        first = part_order(meta, first) < 0 ? meta : first;
        end = MAX(end, meta->offset + meta->duration);
    }
    return (struct metadata){
        .offset = first->offset, .started = first->started, .duration = end - first->offset};
}

static void release(struct held_part *part)
{
    free(part->profile.bytes);
    part->profile.bytes = NULL;
}

bool part_set_narrow(struct part_set *set, double from, double to)
{
    int64_t origin = part_set_extent(set).offset;
    bool any = false;
    for (size_t i = 0; set->run_count > MOST_TIMED_RUNS && i < set->count; i++) {
        const struct metadata *meta = &set->parts[i].meta;
        double start = (double)(meta->offset - origin) / 1e6;
        if (start + (double)meta->duration / 1e6 < from - MARGIN || (to > 0 && start > to + MARGIN))
            release(&set->parts[i]);
        any |= !set->parts[i].profile.bytes;
    }
    return any;
}

/* It keeps the start and the length of the join. */
static struct profile *gap_for(const struct part_set *set, const struct held_part *part)
{
    struct profile *gap = profile_new(part->traits);
    gap->unit = set->unit;
    gap->meta = (struct metadata){.recording = part->meta.recording,
                                  .offset = part->meta.offset,
                                  .started = part->meta.started,
                                  .duration = part->meta.duration};
    ARRAY_PUSH(gap->gaps, gap->gap_count, gap->gap_capacity, (struct gap){0, gap->meta.duration});
    return gap;
}

static int compare_parts(const void *left, const void *right)
{
    const struct held_part *a = left, *b = right;
    return part_order(&a->meta, &b->meta);
}

struct profile *part_set_join(struct part_set *set)
{
    qsort(set->parts, set->count, sizeof *set->parts, compare_parts);
    struct joiner *joiner = joiner_new(0, MOST_TIMED_RUNS);
    size_t left_out = 0;
    for (struct held_part *held = set->parts; held < set->parts + set->count; held++) {
        left_out += !held->profile.bytes;
        struct profile *part =
            held->profile.bytes ? profile_decompress(&held->profile) : gap_for(set, held);
        release(held);
        joiner_add(joiner, part);
        profile_free(part);
    }
    struct profile *joined = joiner_finish(joiner);
    if (left_out)
        profile_note(joined,
                     "%zu of the %zu files are far from --from and --to, and were left out to "
                     "bound the memory",
                     left_out, set->count);
    part_set_free(set);
    return joined;
}
