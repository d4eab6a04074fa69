/* A profile as raw bytes, for another process of this same program. It is no file format. */
#ifndef WALLPROF_PROFILE_PACKED_H
#define WALLPROF_PROFILE_PACKED_H

#include "base/channel.h"
#include "profile/profile.h"

/* Appends it. Quick enough for the sampling thread. */
void profile_pack(const struct profile *profile, struct packet *packet);
/* Takes the next one from the packet. All its ids are as they were. */
NEVER_NULL struct profile *profile_unpack(struct packet *packet);

#endif
