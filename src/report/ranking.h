/* Things in the order of a number, greatest first; equals in the order of their ids. */
#ifndef WALLPROF_REPORT_RANKING_H
#define WALLPROF_REPORT_RANKING_H

#include <stddef.h>

struct ranked {
    size_t id;
    double key;
};

/* Starts as {0}; the caller frees `items`. */
struct ranking {
    struct ranked *items;
    size_t count, capacity;
};

void ranking_add(struct ranking *ranking, size_t id, double key);
void ranking_sort(struct ranking *ranking);

#endif
