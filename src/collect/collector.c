#include "collect/collector.h"

#include "base/clock.h"
#include "symbols/elf/elf_file.h"

enum {
    MOST_TIMED_RUNS = 2000000,
    ROUNDS_BETWEEN_COUNTS = 64
};

void collector_init(struct collector *collector, pid_t pid, struct address_space *space,
                    const struct thread_filter *filter, size_t max_depth)
{
    *collector = (struct collector){
        .profile = profile_new(HAS_THREADS | HAS_TIMES | HAS_STATES),
        .space = space,
        .filter = *filter,
        .max_depth = max_depth,
        .origin = clock_now(),
        .round_weight = 1,
    };
    collector->profile->meta.pid = pid;
}

void collector_free(struct collector *collector)
{
    profile_free(collector->profile);
    address_space_close(collector->space);
    int_map_free(&collector->threads);
    int_map_free(&collector->modules);
    int_map_free(&collector->lock_stacks);
    lock_finder_free(&collector->locks);
    shelf_free(&collector->shelf);
}

/* A recording that runs for days must not eat the memory of the machine that it is to heal. */
static void bound_memory(struct collector *collector)
{
    struct profile *profile = collector->profile;
    size_t runs = collector->shelf.run_count;
    for (size_t i = 0; (profile->traits & HAS_TIMES) && i < profile->thread_count; i++)
        runs += profile->threads[i].run_count;
    if (runs <= MOST_TIMED_RUNS)
        return;
    shelf_restore(&collector->shelf, profile);
    profile_forget_times(profile);
    profile_note(profile,
                 "after %d changes of stack their order was dropped, to bound the memory; the "
                 "totals are whole, but there is no timeline and no lock report",
                 MOST_TIMED_RUNS);
}

/* A few threads in each round, so that no round comes late. */
static void shelve_runs(struct collector *collector)
{
    struct profile *profile = collector->profile;
    if (collector->is_watched || !(profile->traits & HAS_TIMES))
        return;
    for (size_t i = collector->rounds_begun % ROUNDS_BETWEEN_COUNTS; i < profile->thread_count;
         i += ROUNDS_BETWEEN_COUNTS)
        shelf_store(&collector->shelf, profile, i);
}

void collector_begin_round(struct collector *collector, int64_t now, uint64_t weight)
{
    if (collector->rounds_begun % ROUNDS_BETWEEN_COUNTS == 0)
        bound_memory(collector);
    shelve_runs(collector);
    collector->rounds_begun++;
    collector->round_weight = weight;
    int64_t end = (now - collector->origin) / MICROSECOND;
    collector->round_start = collector->round_end;
    collector->round_end = end > collector->round_start ? end : collector->round_start + 1;
}

void collector_end(struct collector *collector)
{
    shelf_restore(&collector->shelf, collector->profile);
}

size_t collector_thread(struct collector *collector, pid_t tid, const char *name)
{
    struct profile *profile = collector->profile;
    uint64_t *known = int_map_slot(&collector->threads, (uint64_t)tid);
    if (!*known)
        *known = profile_add_thread(profile, name, profile->meta.pid, tid) + 1;
    size_t index = (size_t)*known - 1;
    /* Samples stay under a name that -m and -x accept, or those options would hide them later. */
    if (collector_wants(collector, name) || !profile->threads[index].run_count)
        profile->threads[index].name = profile_intern(profile, name);
    return index;
}

void collector_retire_thread(struct collector *collector, pid_t tid)
{
    uint64_t *known = int_map_find(&collector->threads, (uint64_t)tid);
    if (known)
        *known = 0;
}

bool collector_wants(const struct collector *collector, const char *name)
{
    return thread_filter_accepts(&collector->filter, name);
}

static module_id module_of(struct collector *collector, const struct region *region)
{
    uint64_t *known = int_map_slot(&collector->modules, (uintptr_t)region->image);
    if (!*known) {
        struct module module = {
            .path = profile_intern(collector->profile, region->image->path),
            .build_id = profile_intern(collector->profile, region->image->build_id),
            .start = region->start,
            .end = region->end,
            .offset = region->offset,
        };
        *known = profile_module(collector->profile, &module);
    }
    return (module_id)*known;
}

static frame_id frame_at(struct collector *collector, uint64_t address)
{
    struct frame frame = {.address = address};
    const struct region *region =
        collector->space ? address_space_find(collector->space, address) : NULL;
    if (region && region->image) {
        frame.module = module_of(collector, region);
        frame.address -= region->bias;
    }
    return profile_frame(collector->profile, &frame);
}

stack_id collector_named_stack(struct collector *collector, const char *name)
{
    return profile_stack(collector->profile, 0, profile_named_frame(collector->profile, name));
}

stack_id collector_stack(struct collector *collector, const uint64_t *addresses, size_t count,
                         bool whole)
{
    struct profile *profile = collector->profile;
    bool cut = !whole || count == 0 || count > collector->max_depth;
    if (count > collector->max_depth)
        count = collector->max_depth;

    stack_id stack = cut ? collector_named_stack(collector, FRAME_NAME_CUT) : 0;
    while (count > 0)
        stack = profile_stack(profile, stack, frame_at(collector, addresses[--count]));
    return stack;
}

/* A global lies in a segment of its image, though that of .bss has no file behind it. */
static const struct region *owner_of_data(const struct address_space *space, uint64_t address)
{
    size_t count = 0;
    const struct region *regions = address_space_regions(space, &count);
    for (const struct region *region = regions; region < regions + count; region++) {
        GElf_Phdr segment;
        for (int i = 0; region->image && gelf_getphdr(region->image->elf, i, &segment); i++)
            if (segment.p_type == PT_LOAD &&
                address - region->bias - segment.p_vaddr < segment.p_memsz)
                return region;
    }
    return NULL;
}

static frame_id lock_at(struct collector *collector, uint64_t address)
{
    uint64_t key = hash_mix(hash_mix(0, address), address_space_generation(collector->space));
    uint64_t *known = int_map_slot(&collector->lock_stacks, key);
    if (!*known) {
        struct frame frame = {.address = address, .flags = FRAME_DATA};
        const struct region *region = owner_of_data(collector->space, address);
        if (region) {
            frame.module = module_of(collector, region);
            frame.address -= region->bias;
        }
        *known = profile_frame(collector->profile, &frame);
    }
    return (stack_id)*known;
}

void collector_lock_wait(struct collector *collector, const struct thread_syscall *call,
                         const struct lock_copy *copy, struct activity *activity)
{
    if (!LOCK_LAYOUTS_KNOWN)
        return;
    collector->profile->traits |= HAS_LOCKS;
    uint64_t address =
        lock_find(&collector->locks, collector->space, collector->profile, call, copy, activity);
    if (address && !activity->wait.kind)
        activity->wait.kind = WAIT_FUTEX;
    if (address)
        activity->wait.object = lock_at(collector, address);
}

void collector_sleeper_wait(struct collector *collector, pid_t tid,
                            const struct thread_syscall *call, struct activity *activity)
{
    struct lock_copy copy;
    struct thread_syscall after;
    /* If it has woken meanwhile, the copy may show a later holder: itself, even. */
    if (lock_take_copy(tid, call, &copy))
        copy.taken = thread_read_syscall(collector->profile->meta.pid, tid, &after) &&
                     after.pc == call->pc && after.arguments[0] == call->arguments[0];
    collector_lock_wait(collector, call, &copy, activity);
}

void collector_sample(struct collector *collector, size_t thread, const struct activity *activity)
{
    struct run run = {
        .activity = *activity,
        .start = collector->round_start,
        .duration = collector->round_end - collector->round_start,
        .weight = (double)collector->round_weight,
    };
    profile_add_run(collector->profile, thread, &run);
}

void collector_note_waking(struct collector *collector, size_t thread)
{
    collector->profile->threads[thread].woke_after = collector->round_start;
}

void collector_pause(struct collector *collector, int64_t length)
{
    struct pauses *pauses = &collector->profile->meta.pauses;
    collector->paused += length;
    pauses->count++;
    pauses->total = collector->paused / MICROSECOND;
    if (length / MICROSECOND > pauses->longest)
        pauses->longest = length / MICROSECOND;
}

enum thread_state state_of_letter(char letter)
{
    switch (letter) {
    case 'R':
        return STATE_RUNNING;
    case 'S':
    case 'I':
        return STATE_SLEEPING;
    case 'D':
        return STATE_DISK;
    case 'T':
        return STATE_STOPPED;
    default:
        return STATE_UNKNOWN;
    }
}
