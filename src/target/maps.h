/* The lines of /proc/PID/maps. */
#ifndef WALLPROF_TARGET_MAPS_H
#define WALLPROF_TARGET_MAPS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/hash.h"

struct mapping {
    uint64_t start, end, offset;
    uint64_t device, inode; /* 0 for memory that no file backs */
    bool executable, shared, deleted;
    const char *path; /* without " (deleted)"; a name in brackets; or "" */
};

/* Starts as {0}. */
struct maps {
    struct mapping *mappings; /* in order of address, without overlaps */
    size_t count, capacity;
    struct buffer text; /* holds the paths */
};

/* Reads one line of maps, or a heading of smaps. The path points into the line, which it edits. */
bool mapping_parse(char *line, struct mapping *mapping);

/* Replaces the mappings with those in `maps->text`, which it cuts up. */
void maps_parse(struct maps *maps);

/* Reads them through a live thread and returns that thread, or 0 if the process is gone. */
pid_t maps_read(struct maps *maps, pid_t pid);
void maps_free(struct maps *maps);

/* The mapping that holds the address, or NULL. */
const struct mapping *maps_find(const struct maps *maps, uint64_t address);

/* Whether the file of an earlier mapping is still at its start. */
bool maps_still_have(const struct maps *maps, const struct mapping *earlier);

static inline bool mapping_same_file(const struct mapping *a, const struct mapping *b)
{
    return a->device == b->device && a->inode == b->inode;
}

static inline uint64_t mapping_file_key(const struct mapping *mapping)
{
    return hash_mix(hash_mix(0, mapping->device), mapping->inode);
}

#endif
