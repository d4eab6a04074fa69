/* Seeded pseudo-random numbers, for jitter and for tests. Any seed will do. */
#ifndef WALLPROF_BASE_RANDOM_H
#define WALLPROF_BASE_RANDOM_H

#include <stdint.h>

#include "base/hash.h"

static inline uint64_t random_next(uint64_t *state)
{
    *state += UINT64_C(0x9e3779b97f4a7c15);
    return hash_mix(hash_mix(0, *state), 0);
}

/* From 0 up to, but not including, `limit`. */
static inline uint32_t random_below(uint64_t *state, uint32_t limit)
{
    return (uint32_t)((random_next(state) >> 32) * limit >> 32);
}

/* From 0 up to, but not including, 1. */
static inline double random_fraction(uint64_t *state)
{
    return (double)(random_next(state) >> 11) * 0x1p-53;
}

#endif
