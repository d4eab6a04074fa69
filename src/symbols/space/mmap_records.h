/* Feeds a live address space from perf's mmap and exec records. Samples are read later than they
 * were taken, while the space shows the present. The records tell when to refresh it, and which
 * code has been replaced since a sample. Note records and ask about samples in order of time. */
#ifndef WALLPROF_SYMBOLS_SPACE_MMAP_RECORDS_H
#define WALLPROF_SYMBOLS_SPACE_MMAP_RECORDS_H

#include "symbols/space/live_space.h"

/* Starts as {space}. Times are those of clock_now(). */
struct mmap_records {
    struct address_space *space;
    /* The code that was mapped at the time of the last record. The first `outdated` are gone. */
    struct recorded_code *code;
    size_t count, capacity, outdated;
    uint64_t checked_generation; /* of the space, plus 1; 0 when `code` has changed */
    int64_t mapped_at, refreshed_at;
};

/* Starts from the present mappings: before the first record, or after some were lost. */
void mmap_records_reset(struct mmap_records *records);
/* Starts from the code that the parent had at the time of a fork. */
void mmap_records_inherit(struct mmap_records *records, const struct mmap_records *parent);
void mmap_records_free(struct mmap_records *records);

/* `path` is as perf gives it. */
void mmap_records_note_mmap(struct mmap_records *records, int64_t time, uint64_t start,
                            uint64_t end, const char *path);
void mmap_records_note_exec(struct mmap_records *records, int64_t time);

/* Call it before each unwind. It refreshes the space if a record is newer than that. */
void mmap_records_update_space(struct mmap_records *records);

/* After that: how many of a sample's addresses come before the first in code that is gone. */
size_t mmap_records_count_valid(const struct mmap_records *records, const uint64_t *addresses,
                                size_t count);

#endif
