/* perf.data, read through the installed perf. */
#ifndef WALLPROF_FORMAT_PERF_PERF_DATA_H
#define WALLPROF_FORMAT_PERF_PERF_DATA_H

#include <stdint.h>

#include "format/io/byte_stream.h"
#include "profile/profile.h"

bool perf_data_sniff(struct bytes head);
struct profile *perf_data_read(struct byte_stream *input, struct error *error);

/* The same, but perf may be silent for `timeout` nanoseconds instead of the usual two minutes. */
struct profile *perf_data_read_within(struct byte_stream *input, int64_t timeout,
                                      struct error *error);

#endif
