/* perf.data, read through the installed perf. */
#ifndef WALLPROF_FORMAT_TEXT_PERF_DATA_H
#define WALLPROF_FORMAT_TEXT_PERF_DATA_H

#include <stdint.h>

#include "format/source.h"
#include "profile/profile.h"

bool perf_data_sniff(struct bytes head);
struct profile *perf_data_read(struct source *source, struct error *error);

/* The same, but perf may be silent for `patience` nanoseconds instead of the usual two minutes. */
struct profile *perf_data_read_within(struct source *source, int64_t patience, struct error *error);

#endif
