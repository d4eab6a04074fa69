#include "profile/view/contention.h"

#include <string.h>

#include "base/text.h"
#include "profile/view/names.h"

/* Inlining puts about this many frames between the system call and the lock's public name. */
enum {
    LOCK_SEARCH_DEPTH = 10
};

/* The internal names of glibc and musl are the public ones behind "__" or "__GI___". */
static const char *without_libc_prefix(const char *name)
{
    name += text_starts_with(name, "__GI_") ? strlen("__GI_") : 0;
    return name + strspn(name, "_");
}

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
    return prefix_length(without_libc_prefix(name), prefixes, COUNT_OF(prefixes)) > 0;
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

/* Takes the name of a system call, or of its wrapper. fcntl sleeps only for a lock. */
static bool is_file_lock_or_write(const char *name)
{
    static const char *const calls[] = {
        "flock",    "fcntl",    "lockf",       "write",        "writev", "pwrite",
        "pwritev",  "pwritev2", "pwritev64v2", "send",         "sendto", "sendmsg",
        "sendmmsg", "sendfile", "mq_send",     "mq_timedsend", "msgsnd",
    };
    name = without_libc_prefix(name);
    name += text_starts_with(name, "libc_") ? strlen("libc_") : 0;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (!text_starts_with(name, calls[i]))
            continue;
        const char *rest = name + strlen(calls[i]);
        rest += text_starts_with(rest, "64") ? strlen("64") : 0;
        if (!*rest || strcmp(rest, "_nocancel") == 0)
            return true;
    }
    return false;
}

bool activity_waits_for_file(const struct profile *profile, const struct activity *activity)
{
    if (activity->syscall)
        return is_file_lock_or_write(profile_text(profile, activity->syscall));
    for (stack_id stack = activity->stack; stack; stack = profile->stacks[stack].parent) {
        const struct frame *frame = &profile->frames[profile->stacks[stack].frame];
        const char *name = profile_text(profile, frame->name);
        if (!(frame->flags & (FRAME_KERNEL | FRAME_UNNAMED)) && !strstr(name, "syscall"))
            return is_file_lock_or_write(name);
    }
    return false;
}

bool run_found_a_lock(const struct run *run)
{
    return wait_is_for_lock(run->activity.wait.kind);
}

bool stack_is_cut_in_wait(const struct profile *profile, stack_id stack)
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
