/* For a recording without an end: takes the collector's runs out, a slice at a time. */
#ifndef WALLPROF_COLLECT_SLICE_H
#define WALLPROF_COLLECT_SLICE_H

#include "collect/collector.h"

#endif
