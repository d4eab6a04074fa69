/* Writes pprof's gzipped protobuf, for go tool pprof, Pyroscope and Parca. */
#ifndef WALLPROF_FORMAT_PPROF_PPROF_H
#define WALLPROF_FORMAT_PPROF_PPROF_H

#include "format/format.h"

format_writer pprof_write;

#endif
