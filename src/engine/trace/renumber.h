/* Replaces the ids that the trace engine keeps, when the collector's tables are compacted. */
#ifndef WALLPROF_ENGINE_TRACE_RENUMBER_H
#define WALLPROF_ENGINE_TRACE_RENUMBER_H

#include "collect/compaction.h"

id_renumberer trace_renumber;

#endif
