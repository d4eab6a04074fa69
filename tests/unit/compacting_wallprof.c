/* Linked into a wallprof for tests, which then compacts after every slice and changes every id. */
#include "collect/compaction.h"
#include "stale_ids.h"

__typeof__(collector_compact) __wrap_collector_compact;

void __wrap_collector_compact(struct collector *collector, int64_t taken, id_renumberer *renumber,
                              void *holder)
{
    collector_compact_into(collector, profile_of_stale_ids(collector->profile), taken, renumber,
                           holder);
}
