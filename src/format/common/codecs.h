/* What a format implements, and the readers and writers that the registry lists. */
#ifndef WALLPROF_FORMAT_COMMON_CODECS_H
#define WALLPROF_FORMAT_COMMON_CODECS_H

#include <stdio.h>

#include "format/io/byte_stream.h"
#include "profile/view/view.h"

/* Whether a file that starts so is of this format. It sees BYTE_STREAM_PEEK_SIZE bytes, or the
 * whole of a shorter file. */
typedef bool format_sniffer(struct bytes head);
/* Reads the whole input. Returns NULL with an error that does not name the file. */
typedef struct profile *format_reader(struct byte_stream *input, struct error *error);
/* Leaves write errors on the stream. */
typedef void format_writer(FILE *out, const struct view *view);

/* gdbpmp's file, and ours: its pickle with our gzipped JSON behind it. See wallprof-profile(5). */
format_sniffer gdbpmp_sniff;
format_reader gdbpmp_read;
format_writer gdbpmp_write;
/* That last part alone. */
format_writer json_write_gzipped;

/* Folded stacks, as flamegraph.pl reads them: "thread;root;...;leaf count". Threads of one name
 * are merged. A comparison has two counts, the base's first. */
format_writer folded_write;
/* A flame graph: one SVG file that needs nothing else, and is legible without scripts. */
format_writer svg_write;
/* pprof's gzipped protobuf, for go tool pprof, Pyroscope and Parca. */
format_writer pprof_write;
/* speedscope's JSON: one profile for each thread, in time order where that is known. */
format_writer speedscope_write;

#endif
