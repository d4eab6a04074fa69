/* What a core of a process would hold. */
#ifndef WALLPROF_TARGET_CORE_SIZE_H
#define WALLPROF_TARGET_CORE_SIZE_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct address_range {
    uint64_t start, end;
};

/* The caller frees `untouched`. */
struct core_plan {
    uint64_t size; /* in bytes, at most: a mapping is written whole, however little is in use */
    /* Large anonymous mappings without a single page, which are left out of the core and of
     * `size`. MariaDB reserves 8 TiB so. */
    struct address_range *untouched;
    size_t untouched_count, untouched_capacity;
};

struct core_plan process_core_plan(pid_t pid);
uint64_t process_core_size(pid_t pid);

/* The plan from the text of smaps and the value of coredump_filter. */
struct core_plan core_plan_from_smaps(const char *smaps, unsigned long filter);

#endif
