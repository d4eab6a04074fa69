#include "profile/view/waits.h"

#include <string.h>

#include "base/text.h"
#include "profile/view/names.h"

/* Inlining puts about this many frames between the system call and the lock's public name. */
enum {
    LOCK_SEARCH_DEPTH = 10
};

/* glibc and musl, whose internal names are the public ones behind "__" or "__GI___". */
static bool is_libc_lock(const char *name)
{
    static const char *const prefixes[] = {
        "lll_lock_wait",
        "lll_clocklock",
        "lll_timedlock",
        "lll_robust_lock_wait",
        "futex_lock_pi",
        "pthread_mutex_lock",
        "pthread_mutex_timedlock",
        "pthread_mutex_clocklock",
        "pthread_mutex_cond_lock",
        "pthread_rwlock_",
        "mtx_lock",
        "mtx_timedlock",
    };
    if (strcmp(name, "__lock") == 0 || strcmp(name, "__lockfile") == 0)
        return true;
    name += text_starts_with(name, "__GI_") ? strlen("__GI_") : 0;
    name += strspn(name, "_");
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

/* Rust's std and parking_lot, and Abseil, which go to the kernel without libc's locks. */
static bool is_library_lock(const char *name)
{
    static const char *const endings[] = {
        "lock_contended",   "read_contended",      "write_contended", "lock_slow",
        "lock_shared_slow", "lock_exclusive_slow", "Mutex::LockSlow",
    };
    if (!strstr(name, "_contended") && !strstr(name, "_slow") && !strstr(name, "LockSlow"))
        return false;
    struct buffer bare = {0};
    short_name(&bare, name);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        found |= text_ends_with(buffer_text(&bare), endings[i]);
    buffer_free(&bare);
    return found;
}

bool stack_waits_for_lock(const struct profile *profile, stack_id stack)
{
    for (size_t depth = 0; stack && depth < LOCK_SEARCH_DEPTH;) {
        const struct frame *frame = &profile->frames[profile->stacks[stack].frame];
        const char *name = profile_text(profile, frame->name);
        if (is_libc_lock(name) || is_library_lock(name))
            return true;
        depth += !(frame->flags & FRAME_KERNEL);
        stack = profile->stacks[stack].parent;
    }
    return false;
}

bool run_found_a_lock(const struct run *run)
{
    return run->activity.wait.flags & (WAIT_MUTEX | WAIT_RWLOCK);
}

bool stack_hides_its_wait(const struct profile *profile, stack_id stack)
{
    if (!stack)
        return true;
    for (; stack; stack = profile->stacks[stack].parent) {
        const struct frame *frame = &profile->frames[profile->stacks[stack].frame];
        const char *name = profile_text(profile, frame->name);
        if (!(frame->flags & (FRAME_KERNEL | FRAME_UNNAMED)) && !strstr(name, "futex") &&
            !strstr(name, "syscall") && !text_starts_with(name, "__timedwait"))
            return strcmp(name, FRAME_NAME_CUT) == 0;
    }
    return false;
}
