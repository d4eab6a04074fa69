/* An image in a packet, for another process of this same program. */
#ifndef WALLPROF_SYMBOLS_PACKED_IMAGE_H
#define WALLPROF_SYMBOLS_PACKED_IMAGE_H

#include "base/channel.h"
#include "symbols/space/image.h"

/* Appends a copy of a descriptor, which may be -1. */
void descriptor_pack(int fd, struct packet *packet);
/* The caller closes it. -1 also if either side had none to spare. */
int descriptor_unpack(struct packet *packet);

/* Appends what naming needs of it: its descriptor, or else its bytes. Accepts NULL. */
void image_pack(const struct image *image, struct packet *packet);
/* For image_free(); it has no path. NULL if there was none, or its descriptor was lost. If its file
 * has been overwritten, it is not intact and may have no bytes. */
struct image *image_unpack(struct packet *packet);

#endif
