/* Replaces the ids that the native engine keeps, when the collector's tables are compacted. */
#ifndef WALLPROF_ENGINE_NATIVE_RENUMBER_H
#define WALLPROF_ENGINE_NATIVE_RENUMBER_H

#include "collect/compaction.h"

id_renumberer native_renumber;

#endif
