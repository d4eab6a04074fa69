#include "engine/trace/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/trace/event_kinds.h"

enum {
    LARGEST_RING = 8 << 20,
    SMALLEST_RING = 128 << 10,
    MAX_MEMORY = 256 << 20,
};

static size_t ring_size(enum channel channel, size_t largest)
{
    size_t size = channel == CHANNEL_SWITCHES ? largest : largest / 2;
    return size > SMALLEST_RING ? size : SMALLEST_RING;
}

static void close_rings(struct stream *stream)
{
    while (stream->ring_count > 0)
        ring_close(&stream->rings[--stream->ring_count].ring);
}

static bool open_ring(struct stream *stream, int cpu, enum channel channel, size_t size)
{
    struct cpu_ring *entry = &stream->rings[stream->ring_count];
    *entry = (struct cpu_ring){.channel = channel, .cpu = cpu};
    int fd = event_open_owner(cpu, size / 2);
    if (fd < 0 || !ring_open(&entry->ring, fd, size))
        return false;
    stream->ring_count++;
    return epoll_ctl(stream->ready_fd, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN}) == 0;
}

static bool open_rings(struct stream *stream, int cpus, size_t largest)
{
    close_rings(stream);
    for (int cpu = 0; cpu < cpus; cpu++) {
        for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++) {
            if (open_ring(stream, cpu, channel, ring_size(channel, largest)))
                continue;
            if (channel > 0 || errno != ENODEV)
                return false;
            break; /* the CPU is offline */
        }
    }
    return true;
}

bool stream_open(struct stream *stream, const struct tracepoints *points, struct error *error)
{
    int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
    size_t max_rings = (size_t)cpus * CHANNEL_COUNT;
    *stream = (struct stream){
        .rings = must_calloc(max_rings, sizeof(struct cpu_ring)),
        .heap = must_calloc(max_rings, sizeof(struct cpu_ring *)),
        .spare = must_malloc(RECORD_SIZE_LIMIT),
        .ready_fd = epoll_create1(EPOLL_CLOEXEC),
        .points = points,
    };
    size_t largest = LARGEST_RING;
    while (largest > SMALLEST_RING && 2 * largest * (size_t)cpus > MAX_MEMORY)
        largest /= 2;

    for (; largest >= SMALLEST_RING; largest /= 2) {
        if (stream->ready_fd >= 0 && open_rings(stream, cpus, largest))
            return true;
        if (errno != EPERM && errno != ENOMEM)
            return error_errno(error, "cannot make buffers for perf events");
    }
    error_errno(error, "cannot lock memory for the buffers of perf events");
    return error_cure(error,
                      "raise ulimit -l or kernel.perf_event_mlock_kb, or use --engine native");
}

void stream_close(struct stream *stream)
{
    close_rings(stream);
    if (stream->rings && stream->ready_fd >= 0)
        close(stream->ready_fd);
    free(stream->rings);
    free(stream->heap);
    free(stream->spare);
}

void stream_pause(const struct stream *stream, enum channel channel, bool paused)
{
    for (size_t i = channel; i < stream->ring_count; i += CHANNEL_COUNT)
        ring_pause(&stream->rings[i].ring, paused);
}

void stream_skip(struct stream *stream)
{
    for (size_t i = 0; i < stream->ring_count; i++)
        ring_skip(&stream->rings[i].ring);
}

/* Counts the unread records, and finds where the last begins. */
static uint64_t count_unread(const struct ring *ring, uint64_t *last)
{
    uint64_t count = 0;
    for (uint64_t at = ring->tail; at < ring->head; count++) {
        *last = at;
        at += ((const struct perf_event_header *)ring_word(ring, at))->size;
    }
    return count;
}

static void sift_down(struct stream *stream, size_t position)
{
    struct cpu_ring **heap = stream->heap;
    for (size_t child; (child = 2 * position + 1) < stream->heap_count; position = child) {
        if (child + 1 < stream->heap_count && heap[child + 1]->next_time < heap[child]->next_time)
            child++;
        if (heap[position]->next_time <= heap[child]->next_time)
            break;
        struct cpu_ring *later = heap[position];
        heap[position] = heap[child];
        heap[child] = later;
    }
}

static bool look_ahead(const struct stream *stream, struct cpu_ring *entry)
{
    if (entry->ring.tail == entry->ring.head)
        return false;
    entry->next_time = perf_record_time(&entry->ring, entry->ring.tail);
    return entry->next_time <= stream->horizon;
}

int64_t stream_begin(struct stream *stream)
{
    /* The clock is read first, so that every earlier record is in its ring by the refresh. */
    stream->horizon = clock_now();
    for (size_t i = 0; i < stream->ring_count; i++) {
        struct ring *ring = &stream->rings[i].ring;
        ring_refresh(ring);
        uint64_t last;
        if (stream->rings[i].channel == CHANNEL_TIMELINE && ring_is_full(ring) &&
            count_unread(ring, &last))
            stream->horizon = clock_earlier(stream->horizon, perf_record_time(ring, last));
    }
    stream->heap_count = 0;
    for (size_t i = 0; i < stream->ring_count; i++)
        if (look_ahead(stream, &stream->rings[i]))
            stream->heap[stream->heap_count++] = &stream->rings[i];
    for (size_t i = stream->heap_count / 2; i-- > 0;)
        sift_down(stream, i);
    return stream->horizon;
}

bool stream_next(struct stream *stream, struct perf_record *record)
{
    if (stream->heap_count == 0)
        return false;
    struct cpu_ring *entry = stream->heap[0];
    perf_record_decode(ring_take(&entry->ring, stream->spare), entry->channel, stream->points,
                       record);
    if (!look_ahead(stream, entry))
        stream->heap[0] = stream->heap[--stream->heap_count];
    sift_down(stream, 0);
    return true;
}

bool stream_end(struct stream *stream, uint64_t *lost)
{
    bool whole = true;
    for (size_t i = 0; i < stream->ring_count; i++) {
        struct ring *ring = &stream->rings[i].ring;
        ring_refresh(ring);
        if (stream->rings[i].channel == CHANNEL_TIMELINE && ring_is_full(ring))
            whole = false;
        ring_release(ring);
    }
    if (whole)
        return true;
    uint64_t last;
    for (size_t i = 0; i < stream->ring_count; i++)
        *lost += count_unread(&stream->rings[i].ring, &last);
    stream_skip(stream);
    return false;
}
