/* What a file may hold. Input is untrusted, so each reader refuses a file that goes past
 * these, before it has used 1 GB of memory. wallprof-profile(5) states them too. */
#ifndef WALLPROF_FORMAT_IO_LIMITS_H
#define WALLPROF_FORMAT_IO_LIMITS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "profile/profile.h"

#define LIMIT_INPUT_BYTES (UINT64_C(64) << 30)
/* Gzip may expand to this much in any case, and beyond it by LIMIT_EXPANSION times. */
#define LIMIT_FREE_EXPANSION_BYTES (UINT64_C(64) << 20)
/* The sum of all weights: up to here a double counts exactly. */
#define LIMIT_WEIGHT 0x1p53
/* Any time or count in our JSON, for the same reason. */
#define LIMIT_INTEGER (INT64_C(1) << 53)
/* The memory that the JSON reader counts for each distinct activity. */
#define LIMIT_ACTIVITY_BYTES (sizeof(struct activity) * 3 / 2)

enum {
    LIMIT_EXPANSION = 400,
    LIMIT_LINE_BYTES = 16 << 20,
    /* Text from a pipe or a device, which may never end, may go this far without a stack. Each
     * stack allows a further 1 / LIMIT_STACKLESS_PARTS of both. */
    LIMIT_STACKLESS_BYTES = 256 << 20,
    LIMIT_STACKLESS_LINES = 4000000,
    LIMIT_STACKLESS_PARTS = 16,
    LIMIT_EMPTY_GZIP_BYTES = 1 << 20, /* in a row that unpack to nothing */
    LIMIT_NAME_BYTES = 1 << 20,
    LIMIT_DEPTH = 100000, /* frames in a stack */
    LIMIT_NAMES = 2000000,
    LIMIT_BACKTRACES = 500000,      /* distinct ones, from gdb or eu-stack */
    LIMIT_PERF_TIMED_RUNS = 500000, /* past this, the times are dropped and the stacks kept */
    LIMIT_THREADS = 1000000,        /* and as many processes */
    LIMIT_TITLES = 1000000,         /* of all processes that showed several */
    LIMIT_NODES = 8000000,          /* distinct stacks, with those of the callers */
    LIMIT_NOTES = 1000,
    LIMIT_GAPS = 1000000,
    LIMIT_EARLY_JSON_BYTES = 256 << 20, /* members that come before those they refer to */
    LIMIT_PROFILE_BYTES = 512 << 20,    /* the memory that a profile takes */
};

/* How much of the limits a growing profile uses. Starts as {0}. */
struct limit_usage {
    size_t strings_seen;
    uint64_t string_bytes;
    uint64_t run_count;
    double weight;
    uint64_t reader_bytes; /* big tables of the reader's own, which it counts here */
};

/* Fails if the profile is past a limit on names, nodes, threads, weight or memory. It is cheap:
 * call it after each line or stack. Depth and line length are the reader's to check. The
 * error's code is ERANGE for the weight, and ENOMEM for the memory. */
bool limit_check(struct limit_usage *usage, const struct profile *profile, struct error *error);

/* An estimate in bytes, as of the last check. */
uint64_t limit_memory(const struct limit_usage *usage, const struct profile *profile);

/* profile_add_run(), then limit_check(). A reader adds all its runs this way. */
bool limit_add_run(struct limit_usage *usage, struct profile *profile, size_t thread,
                   const struct run *run, struct error *error);

/* Sets "past wallprof's limit of LIMIT WHAT", and returns false. */
bool limit_exceeded(struct error *error, uint64_t limit, const char *what);

#endif
