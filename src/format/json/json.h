/* Our JSON, which holds all of a profile. See wallprof-profile(5). */
#ifndef WALLPROF_FORMAT_JSON_JSON_H
#define WALLPROF_FORMAT_JSON_JSON_H

#include "format/common/codecs.h"

format_sniffer json_sniff;
format_reader json_read;
format_writer json_write;

/* What json_write() gives for a view with a base. It is not read back. */
void json_write_changes(FILE *out, const struct view *view);

#endif
