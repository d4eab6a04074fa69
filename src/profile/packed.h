/* A profile as raw bytes, for another process of this same program. It is no file format. */
#ifndef WALLPROF_PROFILE_PACKED_H
#define WALLPROF_PROFILE_PACKED_H

#include "base/channel.h"
#include "profile/profile.h"

/* Appends it. Quick enough for the sampling thread. */
void profile_pack(const struct profile *profile, struct packet *packet);
/* Takes the next one from the packet. All its ids are as they were. */
NEVER_NULL struct profile *profile_unpack(struct packet *packet);

/* The same bytes, compressed, for a profile that waits in memory. The caller frees `bytes`. */
struct compressed_profile {
    void *bytes;
    size_t size, packed_size;
};

struct compressed_profile profile_compress(const struct profile *profile);
NEVER_NULL struct profile *profile_decompress(const struct compressed_profile *compressed);

#endif
