#include "engine/trace/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/trace/sources.h"

enum {
    LARGEST_RING = 8 << 20,
    SMALLEST_RING = 128 << 10,
    MOST_MEMORY = 256 << 20,
};

static size_t ring_size(enum channel channel, size_t largest)
{
    size_t size = channel == CHANNEL_SWITCHES ? largest : largest / 2;
    return size > SMALLEST_RING ? size : SMALLEST_RING;
}

static void close_lanes(struct stream *stream)
{
    while (stream->lane_count > 0)
        ring_close(&stream->lanes[--stream->lane_count].ring);
}

static bool open_lane(struct stream *stream, int cpu, enum channel channel, size_t size)
{
    struct lane *lane = &stream->lanes[stream->lane_count];
    *lane = (struct lane){.channel = channel, .cpu = cpu};
    int fd = event_open_owner(cpu, size / 2);
    if (fd < 0 || !ring_open(&lane->ring, fd, size))
        return false;
    stream->lane_count++;
    return epoll_ctl(stream->ready_fd, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN}) == 0;
}

static bool open_lanes(struct stream *stream, int cpus, size_t largest)
{
    close_lanes(stream);
    for (int cpu = 0; cpu < cpus; cpu++) {
        for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++) {
            if (open_lane(stream, cpu, channel, ring_size(channel, largest)))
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
    size_t most_lanes = (size_t)cpus * CHANNEL_COUNT;
    *stream = (struct stream){
        .lanes = must_calloc(most_lanes, sizeof(struct lane)),
        .heap = must_calloc(most_lanes, sizeof(struct lane *)),
        .spare = must_malloc(RECORD_SIZE_LIMIT),
        .ready_fd = epoll_create1(EPOLL_CLOEXEC),
        .points = points,
    };
    size_t largest = LARGEST_RING;
    while (largest > SMALLEST_RING && 2 * largest * (size_t)cpus > MOST_MEMORY)
        largest /= 2;

    for (; largest >= SMALLEST_RING; largest /= 2) {
        if (stream->ready_fd >= 0 && open_lanes(stream, cpus, largest))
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
    close_lanes(stream);
    if (stream->lanes && stream->ready_fd >= 0)
        close(stream->ready_fd);
    free(stream->lanes);
    free(stream->heap);
    free(stream->spare);
    *stream = (struct stream){0};
}

void stream_pause(const struct stream *stream, enum channel channel, bool paused)
{
    for (size_t i = channel; i < stream->lane_count; i += CHANNEL_COUNT)
        ring_pause(&stream->lanes[i].ring, paused);
}

void stream_skip(struct stream *stream)
{
    for (size_t i = 0; i < stream->lane_count; i++) {
        struct ring *ring = &stream->lanes[i].ring;
        ring_refresh(ring);
        ring->tail = ring->head;
        ring_release(ring);
    }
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

static void sift_down(struct stream *stream, size_t place)
{
    struct lane **heap = stream->heap;
    for (size_t child; (child = 2 * place + 1) < stream->heap_count; place = child) {
        if (child + 1 < stream->heap_count && heap[child + 1]->next_time < heap[child]->next_time)
            child++;
        if (heap[place]->next_time <= heap[child]->next_time)
            break;
        struct lane *later = heap[place];
        heap[place] = heap[child];
        heap[child] = later;
    }
}

static bool look_ahead(const struct stream *stream, struct lane *lane)
{
    if (lane->ring.tail == lane->ring.head)
        return false;
    lane->next_time = record_time(&lane->ring, lane->ring.tail);
    return lane->next_time <= stream->horizon;
}

int64_t stream_begin(struct stream *stream)
{
    /* The clock comes first: whatever led to a record of before then is in its ring by now. */
    stream->horizon = clock_now();
    for (size_t i = 0; i < stream->lane_count; i++) {
        struct ring *ring = &stream->lanes[i].ring;
        ring_refresh(ring);
        uint64_t last;
        if (stream->lanes[i].channel == CHANNEL_TIMELINE && ring_is_full(ring) &&
            count_unread(ring, &last))
            stream->horizon = clock_earlier(stream->horizon, record_time(ring, last));
    }
    stream->heap_count = 0;
    for (size_t i = 0; i < stream->lane_count; i++)
        if (look_ahead(stream, &stream->lanes[i]))
            stream->heap[stream->heap_count++] = &stream->lanes[i];
    for (size_t i = stream->heap_count / 2; i-- > 0;)
        sift_down(stream, i);
    return stream->horizon;
}

bool stream_next(struct stream *stream, struct record *record, enum channel *channel)
{
    if (stream->heap_count == 0)
        return false;
    struct lane *lane = stream->heap[0];
    *channel = lane->channel;
    record_decode(ring_take(&lane->ring, stream->spare), lane->channel, stream->points, record);
    if (!look_ahead(stream, lane))
        stream->heap[0] = stream->heap[--stream->heap_count];
    sift_down(stream, 0);
    return true;
}

bool stream_end(struct stream *stream, uint64_t *lost)
{
    bool whole = true;
    for (size_t i = 0; i < stream->lane_count; i++) {
        struct ring *ring = &stream->lanes[i].ring;
        ring_refresh(ring);
        if (stream->lanes[i].channel == CHANNEL_TIMELINE && ring_is_full(ring))
            whole = false;
        ring_release(ring);
    }
    if (whole)
        return true;
    uint64_t last;
    for (size_t i = 0; i < stream->lane_count; i++)
        *lost += count_unread(&stream->lanes[i].ring, &last);
    stream_skip(stream);
    return false;
}
