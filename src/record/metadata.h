/* What a recording says about itself. */
#ifndef WALLPROF_RECORD_METADATA_H
#define WALLPROF_RECORD_METADATA_H

#include "collect/collector.h"

void metadata_describe_host(struct collector *collector, const char *engine);
void metadata_mark_start(struct profile *profile);

/* Each adds a note if there is cause. */
void metadata_note_cut_stacks(struct profile *profile, size_t max_depth);
void metadata_note_distortion(struct profile *profile);

/* The closing line: what was taken, and what it cost the target. The caller frees it. */
char *metadata_summary(const struct profile *profile, bool stops_whole_process);

#endif
