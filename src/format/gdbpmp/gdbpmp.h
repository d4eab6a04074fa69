/* gdbpmp's file, and ours: its pickle with our gzipped JSON behind it. See wallprof-profile(5). */
#ifndef WALLPROF_FORMAT_GDBPMP_GDBPMP_H
#define WALLPROF_FORMAT_GDBPMP_GDBPMP_H

#include "format/format.h"

format_sniffer gdbpmp_sniff;
format_reader gdbpmp_read;
format_writer gdbpmp_write;

#endif
