/* Code that a process has copied to other memory at the same address, as to put it on huge pages.
 * No file is mapped there any more, but the file's other segments still are, close by. */
#ifndef WALLPROF_SYMBOLS_SPACE_MOVED_CODE_H
#define WALLPROF_SYMBOLS_SPACE_MOVED_CODE_H

#include "symbols/space/image_open.h"

enum {
    MOST_NEIGHBOURS = 8
};

/* Stores the mappings near `code`, one of `maps`, that may be such segments, and counts them. */
size_t moved_code_neighbours(const struct maps *maps, const struct mapping *code,
                             const struct mapping *neighbours[MOST_NEIGHBOURS]);

/* Whether `code` is a copy of the image's code: it lies where `neighbour`, a mapping of the image's
 * file, says that it should, and has the same bytes. If so, it fills `placement`. */
bool moved_code_place(const struct image *image, pid_t tid, const struct mapping *code,
                      const struct mapping *neighbour, struct placement *placement);

#endif
