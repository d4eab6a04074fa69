#include "engine/trace/perf_record.h"

#include <string.h>

/* Bits of a tracepoint's common_flags, and of sched_switch's prev_state. */
enum {
    IN_HARD_INTERRUPT = 0x08 | 0x40,
    IN_SOFT_INTERRUPT = 0x10,
    LEAVES_UNINTERRUPTIBLE = 0x02,
    LEAVES_STOPPED = 0x04 | 0x08,
};

/* What a sample starts with, and every other record ends with. */
struct sample_id {
    int32_t pid, tid;
    int64_t time;
};

/* What follows the header of the other records. After `comm` comes a name, after `mmap` a path. */
union record_body {
    struct {
        int32_t pid, parent_pid, tid, parent_tid;
    } task;
    struct {
        int32_t pid, tid;
    } comm;
    struct {
        int32_t pid, tid;
        uint64_t start, length, offset;
    } mmap;
};

static size_t id_offset(const struct perf_event_header *header)
{
    return header->type == PERF_RECORD_SAMPLE ? sizeof *header
                                              : header->size - sizeof(struct sample_id);
}

int64_t perf_record_time(const struct ring *ring, uint64_t position)
{
    size_t offset = id_offset(ring_word(ring, position)) + offsetof(struct sample_id, time);
    return *(const int64_t *)ring_word(ring, position + offset);
}

static void decode_tracepoint(const struct tracepoints *points, const uint8_t *data, size_t length,
                              struct perf_record *record)
{
    const struct tracepoint *sched_waking = &points->sched_waking;
    record->outer_tid = (pid_t)field_value(sched_waking->current, data, length);
    if (field_value(sched_waking->type, data, length) == sched_waking->id) {
        uint64_t flags = field_value(sched_waking->flags, data, length);
        record->kind = RECORD_WAKING;
        record->wakee = (pid_t)field_value(sched_waking->subject, data, length);
        record->context = flags & IN_HARD_INTERRUPT   ? BY_INTERRUPT
                          : flags & IN_SOFT_INTERRUPT ? BY_SOFT_INTERRUPT
                                                      : BY_THREAD;
        return;
    }
    uint64_t state = field_value(points->sched_switch.subject, data, length);
    if (state & LEAVES_UNINTERRUPTIBLE)
        record->state = STATE_DISK;
    else if (state & LEAVES_STOPPED)
        record->state = STATE_STOPPED;
}

static void decode_sample(const uint64_t *words, enum channel channel,
                          const struct tracepoints *points, struct perf_record *record)
{
    record->has_stack = channel != CHANNEL_TIMELINE;
    if (record->has_stack) {
        record->stack.kernel_count = *words++;
        record->stack.kernel = words;
        words += record->stack.kernel_count;
    }
    uint32_t length;
    memcpy(&length, words, sizeof length);
    if (record->has_stack) {
        user_stack_decode(words + (sizeof length + length) / sizeof *words, &record->stack.user);
        record->kind = channel == CHANNEL_CLOCK ? RECORD_CLOCK_STACK : RECORD_SWITCH_STACK;
        record->state = STATE_SLEEPING;
        record->has_exact_state = points;
    }
    if (points && channel != CHANNEL_CLOCK)
        decode_tracepoint(points, (const uint8_t *)words + sizeof length, length, record);
}

void perf_record_decode(const struct perf_event_header *header, enum channel channel,
                        const struct tracepoints *points, struct perf_record *record)
{
    const union record_body *body = (const void *)(header + 1);
    const struct sample_id *id = (const void *)((const uint8_t *)header + id_offset(header));
    record->kind = RECORD_OTHER;
    record->time = id->time;
    record->pid = id->pid;
    record->tid = id->tid;
    record->outer_tid = 0;

    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        decode_sample((const void *)(id + 1), channel, points, record);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        record->kind = header->misc & PERF_RECORD_MISC_SWITCH_OUT ? RECORD_OFF_CPU : RECORD_ON_CPU;
        record->state =
            header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? STATE_RUNNABLE : STATE_SLEEPING;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->kind = header->type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
        record->pid = body->task.pid;
        record->tid = body->task.tid;
        record->parent = body->task.parent_tid;
        record->parent_pid = body->task.parent_pid;
        break;
    case PERF_RECORD_COMM:
        record->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? RECORD_EXEC : RECORD_COMM;
        record->pid = body->comm.pid;
        record->tid = body->comm.tid;
        record->text = (const char *)(&body->comm + 1);
        break;
    case PERF_RECORD_MMAP:
        record->kind = RECORD_MMAP;
        record->start = body->mmap.start;
        record->end = body->mmap.start + body->mmap.length;
        record->text = (const char *)(&body->mmap + 1);
        break;
    case PERF_RECORD_LOST:
        /* A paused ring reports its drops as lost too. Missing stacks are counted elsewhere. */
        record->kind = channel == CHANNEL_TIMELINE ? RECORD_LOST : RECORD_OTHER;
        record->count = ((const uint64_t *)body)[1];
        break;
    default:
        break;
    }
}
