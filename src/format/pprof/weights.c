#include "format/pprof/weights.h"

#include <stdlib.h>

void weights_add(struct weights *weights, uint64_t key, double weight)
{
    uint64_t *place = int_map_slot(&weights->places, key);
    if (!*place) {
        ARRAY_PUSH(weights->items, weights->count, weights->capacity,
                   (struct keyed_weight){key, 0});
        *place = weights->count;
    }
    weights->items[*place - 1].weight += weight;
}

void weights_free(struct weights *weights)
{
    free(weights->items);
    int_map_free(&weights->places);
    *weights = (struct weights){0};
}

static int heavier_first(const void *one, const void *other)
{
    const struct keyed_weight *a = one, *b = other;
    if (a->weight < b->weight || a->weight > b->weight)
        return a->weight > b->weight ? -1 : 1;
    return (a->key > b->key) - (a->key < b->key);
}

size_t *weights_rank(const double *weights, size_t count)
{
    struct keyed_weight *order = must_calloc(count, sizeof *order);
    size_t *ranks = must_calloc(count, sizeof *ranks);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed_weight){i, weights[i]};
    qsort(order, count, sizeof *order, heavier_first);
    for (size_t i = 0; i < count; i++)
        ranks[order[i].key] = i;
    free(order);
    return ranks;
}
