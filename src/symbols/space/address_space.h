/* The address space of a live process: what is mapped where. Loads no debug info. */
#ifndef WALLPROF_SYMBOLS_SPACE_ADDRESS_SPACE_H
#define WALLPROF_SYMBOLS_SPACE_ADDRESS_SPACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "symbols/space/image.h"

/* One mapping. */
struct region {
    uint64_t start, end;
    uint64_t offset;  /* in the image, if it has one; else in the file */
    const char *path; /* of what is mapped, which need not be the image's; NULL in an atlas */
    bool executable;
    /* Another file took its place during the refresh, or that was cut short; it has no image. */
    bool replaced;
    /* For the code of ELF files, even once moved to other memory, and for the vDSO; NULL for data
     * and JIT code. */
    const struct image *image;
    uint64_t bias; /* an address in the process, less this, is the address in `image` */
};

struct address_space;

/* Reads the mappings and opens their images. A process that is gone gives an empty space. */
struct address_space *address_space_open(pid_t pid);
/* Accepts NULL. */
void address_space_close(struct address_space *space);

/* Reads the mappings again, which ends the life of every `struct region` pointer. If the process
 * is gone, the last ones stay. Returns true if the executable mappings have changed. Once
 * interrupt_wants_stop(), a long refresh opens no more images. */
bool address_space_refresh(struct address_space *space);

/* Counts the changes to the executable mappings, so that a cache can tell that it is stale. */
uint64_t address_space_generation(const struct address_space *space);

/* The mapping that held the address at the last refresh, or NULL. */
const struct region *address_space_find(const struct address_space *space, uint64_t address);

/* As process_read_memory(), through a thread that was alive at the last refresh. */
size_t address_space_read(const struct address_space *space, uint64_t address, void *bytes,
                          size_t length);

/* Whether any of the addresses lies in an image that this generation did not have there. */
bool address_space_came_after(const struct address_space *space, uint64_t generation,
                              const uint64_t *addresses, size_t count);

/* How many of the addresses come before the first in a place where libraries keep taking turns.
 * There, address_space_confirm() says nothing of even a moment ago. */
size_t address_space_count_uncontested(const struct address_space *space, const uint64_t *addresses,
                                       size_t count);

/* All of them, in order of address. */
const struct region *address_space_regions(const struct address_space *space, size_t *count);

/* Checks, in a few microseconds, that these code addresses still lie in the images that the space
 * has for them: dlopen, dlclose and exec can change that at any time. If that is in doubt, or one
 * is in no executable mapping, it refreshes. Returns false if the executable mappings had
 * changed, so that a stack unwound with the old ones is not to be trusted. */
bool address_space_confirm(struct address_space *space, const uint64_t *addresses, size_t count);

/* The image that the process has, or had, under this path and build id; or NULL. */
const struct image *address_space_image(const struct address_space *space, const char *path,
                                        const char *build_id);

/* Who the process was at the last refresh. It holds good after the process has ended. */
struct address_space_owner {
    int root, temporary; /* O_PATH descriptors of its / and /tmp, or -1 */
    pid_t inner_id;      /* its pid in its own PID namespace */
    uid_t uid;
    time_t started; /* in seconds since 1970 */
};

const struct address_space_owner *address_space_owner(const struct address_space *space);

#endif
