#include "collect/compaction.h"

void collector_compact(struct collector *collector, int64_t taken, id_renumberer *renumber,
                       void *holder)
{
    (void)collector, (void)taken, (void)renumber, (void)holder;
}
