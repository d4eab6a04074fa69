#include "collect/lock_finder.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/outfile.h"
#include "base/text.h"
#include "symbols/elf/symtab.h"

/* The most frames between the system call and the function that the program called. */
enum {
    LIBRARY_FRAMES = 6
};

static bool is_glibc(const struct image *image)
{
    const char *name = path_leaf(image->path);
    return text_starts_with(name, "libc.so.6") || text_starts_with(name, "libc-2.") ||
           text_starts_with(name, "libpthread");
}

static bool is_any(const char *name, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(name, *parts))
            return true;
    return false;
}

/* In a stripped glibc, most of a mutex's code has no name, while an rwlock's has. So a mutex is
 * what is left when the other users of futexes there are ruled out. */
static uint64_t shapes_of_code(const struct image *image, const struct profile *profile,
                               stack_id stack, bool timed)
{
    static const char *const mutex_code[] = {"lll_lock_wait", "pthread_mutex_", "futex_lock_pi",
                                             NULL};
    static const char *const other_code[] = {"sem_", "barrier", "pthread_once", "join", NULL};
    struct symtab table = {0};
    symtab_add(&table, image->elf);
    symtab_sort(&table);

    uint64_t shapes = is_glibc(image) ? 1U << SHAPE_MUTEX : 0;
    module_id module = profile->frames[profile->stacks[stack].frame].module;
    for (int depth = 0; stack && depth < LIBRARY_FRAMES;
         depth++, stack = profile->stacks[stack].parent) {
        const struct frame *frame = &profile->frames[profile->stacks[stack].frame];
        if (frame->module != module)
            break;
        const struct symbol *symbol = symtab_find(&table, frame->address);
        const char *name = symbol ? symbol->name : "";
        /* Without a timeout, a wait within pthread_cond_wait is for its mutex. */
        if (strcmp(name, "syscall") == 0 || is_any(name, other_code) ||
            (timed && strstr(name, "pthread_cond_")))
            shapes = 0;
        else if (strstr(name, "pthread_rwlock_"))
            shapes = 1U << SHAPE_RWLOCK;
        else if (is_any(name, mutex_code))
            shapes = 1U << SHAPE_MUTEX;
        else
            continue;
        break;
    }
    symtab_free(&table);
    return shapes;
}

/* Only the library's frames count, so stacks that differ further out share an answer. */
static uint64_t key_of_code(const struct profile *profile, stack_id stack, bool timed)
{
    uint64_t key = timed;
    module_id module = profile->frames[profile->stacks[stack].frame].module;
    for (int depth = 0; stack && depth < LIBRARY_FRAMES;
         depth++, stack = profile->stacks[stack].parent)
        if (profile->frames[profile->stacks[stack].frame].module == module)
            key = hash_mix(key, profile->stacks[stack].frame);
    return key;
}

static bool code_agrees(struct lock_finder *finder, const struct image *image,
                        const struct profile *profile, stack_id stack,
                        const struct lock_reading *reading)
{
    uint64_t *shapes =
        int_map_slot(&finder->waiting_code, key_of_code(profile, stack, reading->timed));
    if (!*shapes)
        *shapes = shapes_of_code(image, profile, stack, reading->timed) | 1U << SHAPE_FUTEX;
    return *shapes >> reading->shape & 1;
}

static void learn_ids(struct lock_finder *finder, pid_t pid)
{
    struct tid_list threads = {0};
    process_list_threads(pid, &threads);
    for (size_t i = 0; i < threads.count; i++) {
        struct task_status status;
        if (task_read_status(threads.ids[i], &status))
            *int_map_slot(&finder->outer_ids, (uint64_t)status.inner_id) = (uint64_t)threads.ids[i];
    }
    free(threads.ids);
}

pid_t lock_finder_outer_id(struct lock_finder *finder, pid_t inner)
{
    struct task_status process;
    if (clock_now() > finder->ids_expire && task_read_status(finder->pid, &process)) {
        finder->ids_differ = process.inner_id != finder->pid;
        finder->ids_expire = clock_now() + SECOND;
        int_map_free(&finder->outer_ids);
        if (finder->ids_differ)
            learn_ids(finder, finder->pid);
    }
    const uint64_t *known = int_map_find(&finder->outer_ids, (uint64_t)inner);
    return !finder->ids_differ ? inner : known ? (pid_t)*known : 0;
}

const struct maps *lock_finder_maps(struct lock_finder *finder, int64_t max_age)
{
    if (!finder->maps_read_at || clock_now() - finder->maps_read_at > max_age) {
        maps_free(&finder->maps);
        maps_read(&finder->maps, finder->pid);
        finder->maps_read_at = clock_now();
    }
    return &finder->maps;
}

/* Our id for the thread that the target knows as `inner`, or 0 if it has no such live thread. */
static pid_t live_thread(struct lock_finder *finder, pid_t inner)
{
    pid_t tid = lock_finder_outer_id(finder, inner);
    if (!tid && !int_map_find(&finder->outer_ids, (uint64_t)inner)) {
        learn_ids(finder, finder->pid);
        tid = (pid_t)*int_map_slot(&finder->outer_ids, (uint64_t)inner);
    }
    struct thread_stat stat;
    return tid && thread_read_stat(finder->pid, tid, &stat) && !stat.exiting ? tid : 0;
}

/* The owner might have unlocked it, and then exited, since the copy was taken. */
static bool is_still_owner(pid_t pid, const struct thread_syscall *call, pid_t owner)
{
    struct lock_copy again;
    lock_take_copy(process_live_thread(pid), call, &again);
    return lock_read(call, &again).owner == owner;
}

struct lock_reading lock_find(struct lock_finder *finder, const struct profile *profile,
                              stack_id stack, const struct thread_syscall *call,
                              const struct lock_copy *copy, struct wait *wait)
{
    struct lock_reading reading = lock_read(call, copy);
    if (reading.shape == SHAPE_NONE || reading.shape == SHAPE_FUTEX)
        return reading;
    const struct region *code = address_space_find(finder->space, call->pc);
    if (!code || !code->image || !code_agrees(finder, code->image, profile, stack, &reading))
        return (struct lock_reading){.shape = SHAPE_FUTEX, .address = call->arguments[0]};

    wait->kind = reading.shape == SHAPE_MUTEX ? WAIT_MUTEX : WAIT_RWLOCK;
    wait->flags = reading.timed ? WAIT_TIMED : 0;
    wait->peer = live_thread(finder, reading.owner);
    if (!wait->peer && !reading.shared && is_still_owner(finder->pid, call, reading.owner)) {
        wait->peer = reading.owner;
        wait->flags |= WAIT_PEER_EXITED;
    }
    return reading;
}

void lock_finder_free(struct lock_finder *finder)
{
    maps_free(&finder->maps);
    int_map_free(&finder->waiting_code);
    int_map_free(&finder->outer_ids);
}
