/* Feeds an address space from /proc. The functions here take only a space that live_space_open()
 * has made. */
#ifndef WALLPROF_SYMBOLS_SPACE_LIVE_SPACE_H
#define WALLPROF_SYMBOLS_SPACE_LIVE_SPACE_H

#include <sys/types.h>

#include "symbols/space/address_space.h"

/* Reads the mappings, and opens the images that the cache lacks. A process that is gone gives an
 * empty space. End it with address_space_close(). */
struct address_space *live_space_open(struct image_cache *images, pid_t pid);

/* Reads the mappings again, which ends the life of every `struct region` pointer. If the process
 * is gone, the last ones stay. Returns true if the executable mappings have changed. Once
 * interrupt_wants_stop(), a long refresh opens no more images. */
bool live_space_refresh(struct address_space *space);

/* Checks, in a few microseconds, that these code addresses still lie in the images that the space
 * has for them: dlopen, dlclose and exec can change that at any time. If that is in doubt, or one
 * is in no executable mapping, it refreshes. Returns false if the executable mappings had
 * changed, so that a stack unwound with the old ones is not to be trusted. */
bool live_space_confirm(struct address_space *space, const uint64_t *addresses, size_t count);

/* Whether any of the addresses lies in an image that was mapped there after this generation. */
bool live_space_mapped_since(const struct address_space *space, uint64_t generation,
                             const uint64_t *addresses, size_t count);

/* How many of the addresses come before the first one at which libraries keep replacing each other.
 * A check of such an address says nothing about a sample that was taken a moment earlier. */
size_t live_space_count_stable(const struct address_space *space, const uint64_t *addresses,
                               size_t count);

/* As process_read_memory(), through a thread that was alive at the last refresh. */
size_t live_space_read(const struct address_space *space, uint64_t address, void *bytes,
                       size_t length);

/* Adds as keys to `images` those that it maps, or has just mapped. */
void live_space_list_images(const struct address_space *space, struct int_map *images);
/* Forgets all that are not among the keys of `used`, which has those, so that they can be freed. */
void live_space_keep_images(struct address_space *space, const struct int_map *used);

/* What it takes to find a process's debug files and perf map, even after it has ended. */
struct process_context {
    int root, tmp;  /* O_PATH descriptors of its / and /tmp, or -1 */
    pid_t inner_id; /* its pid in its own PID namespace */
    uid_t uid;
    time_t started; /* in seconds since 1970 */
};

/* Whether any code is in no image. */
bool live_space_has_jit_code(const struct address_space *space);

/* As of the last change to the executable mappings. Only `root` is set until there is JIT code. */
const struct process_context *live_space_context(const struct address_space *space);

#endif
