/* For a recording without an end: lets go of the files that the targets have done with. */
#ifndef WALLPROF_COLLECT_UNUSED_IMAGES_H
#define WALLPROF_COLLECT_UNUSED_IMAGES_H

#include "collect/collector.h"

/* Frees each image that no address space maps, and that is no module of the profile. Before a
 * compaction, this spares those that were used since the last one: a program that is run again and
 * again is not opened anew each time. */
void collector_drop_unused_images(struct collector *collector);

#endif
