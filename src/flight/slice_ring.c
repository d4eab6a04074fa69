#include "flight/slice_ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "profile/join.h"
#include "profile/packed.h"
#include "profile/weight.h"

enum {
    MOST_BYTES = 64 << 20,
    /* These two bound the memory of a join. */
    MOST_PACKED_BYTES = 256 << 20,
    MOST_RUNS = 2000000,

    BLOCK_SLICES = 64,
    BLOCK_PACKED_BYTES = 8 << 20,
    /* A join may begin within a block, whose sums it must then estimate. So that is a small share
     * of the span. */
    BLOCKS_IN_SPAN = 16,
};

/* Slices that follow each other. Joined, they have each name and stack only once. */
struct block {
    int64_t starts[BLOCK_SLICES], end;
    size_t slice_count, run_count;
    struct compressed_profile joined;
};

struct slice_ring {
    int64_t span;
    struct block *blocks; /* oldest first */
    size_t count, capacity;
    size_t bytes, packed_bytes, run_count; /* of those */
    int64_t lost_until; /* the end of the last block that was dropped to make room; or 0 */

    struct block open;     /* the newest slices, not yet joined */
    struct packet packets; /* those slices */
};

struct slice_ring *slice_ring_new(int64_t span)
{
    struct slice_ring *ring = must_calloc(1, sizeof *ring);
    ring->span = span;
    return ring;
}

void slice_ring_free(struct slice_ring *ring)
{
    if (!ring)
        return;
    for (size_t i = 0; i < ring->count; i++)
        free(ring->blocks[i].joined.bytes);
    free(ring->blocks);
    packet_free(&ring->packets);
    free(ring);
}

static void add_open_slices(const struct slice_ring *ring, struct joiner *joiner, int64_t from)
{
    struct packet reading = ring->packets;
    for (size_t i = 0; i < ring->open.slice_count; i++) {
        struct profile *slice = profile_unpack(&reading);
        if (slice->meta.offset >= from)
            joiner_add(joiner, slice);
        profile_free(slice);
    }
}

static void close_block(struct slice_ring *ring)
{
    struct joiner *joiner = joiner_new(0, SIZE_MAX);
    add_open_slices(ring, joiner, 0);
    struct profile *joined = joiner_finish(joiner);
    struct block block = ring->open;
    block.joined = profile_compress(joined);
    block.run_count = profile_run_count(joined);
    profile_free(joined);

    ARRAY_PUSH(ring->blocks, ring->count, ring->capacity, block);
    ring->bytes += sizeof block + block.joined.size;
    ring->packed_bytes += block.joined.packed_size;
    ring->run_count += block.run_count;
    ring->open = (struct block){0};
    buffer_truncate(&ring->packets.bytes, 0);
}

static void drop_oldest(struct slice_ring *ring)
{
    const struct block *oldest = ring->blocks;
    ring->bytes -= sizeof *oldest + oldest->joined.size;
    ring->packed_bytes -= oldest->joined.packed_size;
    ring->run_count -= oldest->run_count;
    free(oldest->joined.bytes);
    memmove(ring->blocks, ring->blocks + 1, --ring->count * sizeof *ring->blocks);
}

/* How near it is to the nearest of its bounds, which is at 1. */
static double fullness(const struct slice_ring *ring)
{
    double open = (double)ring->packets.bytes.length;
    return MAX(MAX(((double)ring->bytes + open) / MOST_BYTES,
                   ((double)ring->packed_bytes + open) / MOST_PACKED_BYTES),
               (double)(ring->run_count + ring->open.run_count) / MOST_RUNS);
}

void slice_ring_add(struct slice_ring *ring, const struct profile *slice)
{
    struct block *open = &ring->open;
    int64_t end = open->end = slice->meta.offset + slice->meta.duration;
    open->starts[open->slice_count++] = slice->meta.offset;
    open->run_count += profile_run_count(slice);
    profile_pack(slice, &ring->packets);
    if (open->slice_count == BLOCK_SLICES || ring->packets.bytes.length >= BLOCK_PACKED_BYTES ||
        end - open->starts[0] >= ring->span / BLOCKS_IN_SPAN)
        close_block(ring);

    size_t newest = !open->slice_count;
    while (ring->count > newest && end - ring->blocks[0].end >= ring->span)
        drop_oldest(ring);
    while (ring->count > newest && fullness(ring) > 1) {
        ring->lost_until = ring->blocks[0].end;
        drop_oldest(ring);
    }
}

bool slice_ring_is_full(const struct slice_ring *ring)
{
    return fullness(ring) > 0.75;
}

static const struct block *block_at(const struct slice_ring *ring, size_t index)
{
    return index < ring->count ? &ring->blocks[index] : &ring->open;
}

struct profile *slice_ring_join(const struct slice_ring *ring, int64_t from)
{
    size_t first = 0, count = ring->count + (ring->open.slice_count > 0);
    while (first < count && block_at(ring, first)->end <= from)
        first++;
    if (first == count)
        return NULL;
    const struct block *block = block_at(ring, first);
    int64_t start = block->starts[0];
    for (size_t i = 1; i < block->slice_count && block->starts[i] <= from; i++)
        start = block->starts[i];

    struct joiner *joiner = joiner_new(start, SIZE_MAX);
    for (size_t i = first; i < ring->count; i++) {
        struct profile *part = profile_decompress(&ring->blocks[i].joined);
        joiner_add(joiner, part);
        profile_free(part);
    }
    add_open_slices(ring, joiner, start);
    struct profile *joined = joiner_finish(joiner);
    if (ring->lost_until > MAX(from, 0) &&
        ring->lost_until > block_at(ring, count - 1)->end - ring->span)
        profile_note(joined, "only the last %s could be kept, to bound the memory",
                     microseconds_text((double)joined->meta.duration).text);
    return joined;
}
