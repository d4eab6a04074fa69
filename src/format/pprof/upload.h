/* pprof for a server that gets a file for each window. */
#ifndef WALLPROF_FORMAT_PPROF_UPLOAD_H
#define WALLPROF_FORMAT_PPROF_UPLOAD_H

#include "format/common/codecs.h"

/* As pprof_write(), but within Pyroscope's default limits. Like threads are merged. If that is not
 * enough, lines and addresses go, and then the ends of the rarest stacks. The total is kept, and a
 * comment tells of each loss. */
format_writer pprof_write_for_upload;

#endif
