/* What tracefs says of the scheduler's tracepoints: their numbers, and where their fields are. */
#ifndef WALLPROF_ENGINE_TRACE_TRACEPOINTS_H
#define WALLPROF_ENGINE_TRACE_TRACEPOINTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tracepoint_field {
    unsigned offset, size;
};

struct tracepoint {
    unsigned id;
    struct tracepoint_field type, flags, current; /* all tracepoints have these */
    struct tracepoint_field subject;              /* the one field of its own that matters here */
};

struct tracepoints {
    struct tracepoint sched_switch; /* with the state of the thread that leaves */
    struct tracepoint sched_waking; /* with the thread that is woken */
};

/* Where tracefs is not mounted, reads a mount of its own that is attached to no folder, if it may
 * make one. */
bool tracepoints_find(struct tracepoints *points);

/* Reads the text of a `format` file. */
bool tracepoint_parse(const char *format, const char *subject, struct tracepoint *point);

/* 0 if the data is too short. */
uint64_t field_value(struct tracepoint_field field, const uint8_t *data, size_t length);

#endif
