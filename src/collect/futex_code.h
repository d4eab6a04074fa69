/* Tells from a thread's stack which of the C library's functions waits on a futex. */
#ifndef WALLPROF_COLLECT_FUTEX_CODE_H
#define WALLPROF_COLLECT_FUTEX_CODE_H

#include "profile/profile.h"
#include "symbols/space/image.h"

enum futex_user {
    USER_OTHER,
    USER_UNNAMED, /* glibc, in code that has no name */
    USER_MUTEX,
    USER_RWLOCK,
    USER_CONDITION,
};

/* Serves all targets. Starts as {0}. */
struct futex_code {
    struct int_map by_stack;
    struct int_map by_image; /* a `struct symtab` of the functions that tell */
};

/* `image` is that of the stack's innermost frame. */
enum futex_user futex_code_user(struct futex_code *code, const struct image *image,
                                const struct profile *profile, stack_id stack);
/* Forgets the images that are not among the keys of `used`. */
void futex_code_keep_images(struct futex_code *code, const struct int_map *used);
void futex_code_free(struct futex_code *code);

#endif
