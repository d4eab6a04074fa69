#include "report/ranking.h"

#include <stdlib.h>

#include "base/alloc.h"

void ranking_add(struct ranking *ranking, size_t id, double key)
{
    ARRAY_PUSH(ranking->items, ranking->count, ranking->capacity, (struct ranked){id, key});
}

static int greatest_first(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? 1 : -1;
    return (a->id > b->id) - (a->id < b->id);
}

void ranking_sort(struct ranking *ranking)
{
    if (ranking->count)
        qsort(ranking->items, ranking->count, sizeof *ranking->items, greatest_first);
}
