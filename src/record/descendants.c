#include "record/descendants.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"

static uint64_t value_of(const struct int_map *map, pid_t pid)
{
    const uint64_t *value = int_map_find(map, (uint64_t)pid);
    return value ? *value : 0;
}

void descendants_watch_forks(struct descendants *family)
{
    fork_events_open(&family->events);
}

void descendants_mark(struct descendants *family, pid_t pid)
{
    /* As good as unlimited, and no other recording's. */
    uint64_t mark = hash_mix((uint64_t)clock_now(), (uint64_t)pid) >> 2 | UINT64_C(1) << 62;
    struct rlimit limit;
    if (!family->events.ring_count && prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 &&
        limit.rlim_cur >= mark &&
        prlimit(pid, RLIMIT_LOCKS, &(struct rlimit){mark, limit.rlim_max}, NULL) == 0) {
        family->mark = mark;
        family->marked_birth = process_birth(pid);
    }
}

static bool has_mark(const struct descendants *family, pid_t pid, const struct thread_stat *stat)
{
    if (!family->mark || stat->birth + 1 < family->marked_birth)
        return false;
    char limits[4096];
    char *number = must_format(" %" PRIu64 " ", family->mark);
    bool found =
        thread_read_file(pid, pid, "limits", limits, sizeof limits) && strstr(limits, number);
    free(number);
    return found;
}

/* After a loss, any of the pids may have gone to another process. */
static void forget_ended(struct descendants *family)
{
    for (size_t i = 0; i < family->lineage.count; i++) {
        struct int_entry *entry = &family->lineage.entries[i];
        uint64_t birth = value_of(&family->births, (pid_t)entry->key);
        if (entry->value && (!birth || birth != process_birth((pid_t)entry->key)))
            entry->value = 0;
    }
}

void descendants_update(struct descendants *family)
{
    int_map_free(&family->forked);
    int_map_free(&family->recent);
    if (!fork_events_read(&family->events)) {
        forget_ended(family);
        return;
    }
    for (size_t i = 0; i < family->events.count; i++) {
        const struct fork_event *fork = &family->events.forks[i];
        bool descends = value_of(&family->lineage, fork->parent);
        if (descends || value_of(&family->lineage, fork->child)) {
            *int_map_slot(&family->lineage, (uint64_t)fork->child) = descends;
            *int_map_slot(&family->forked, (uint64_t)fork->child) =
                descends ? (uint64_t)fork->parent : 0;
        }
    }
}

struct int_map descendants_list_ended(const struct descendants *family)
{
    struct int_map ended = {0};
    const struct int_map *maps[] = {&family->births, &family->lineage};
    for (size_t m = 0; m < COUNT_OF(maps); m++)
        for (size_t i = 0; i < maps[m]->count; i++)
            if (getpgid((pid_t)maps[m]->entries[i].key) < 0 && errno == ESRCH)
                int_map_slot(&ended, maps[m]->entries[i].key);
    return ended;
}

void descendants_drop(struct descendants *family, const struct int_map *ended,
                      struct int_map *other)
{
    struct int_map *maps[] = {&family->births, &family->lineage, other};
    for (size_t m = 0; m < COUNT_OF(maps); m++) {
        struct int_map kept = {0};
        for (size_t i = 0; i < maps[m]->count; i++) {
            struct int_entry entry = maps[m]->entries[i];
            if (entry.value &&
                (!int_map_find(ended, entry.key) || int_map_find(&family->forked, entry.key)))
                *int_map_slot(&kept, entry.key) = entry.value;
        }
        int_map_free(maps[m]);
        *maps[m] = kept;
    }
}

void descendants_add(struct descendants *family, pid_t pid, uint64_t birth)
{
    *int_map_slot(&family->births, (uint64_t)pid) = birth;
    int_map_slot(&family->recent, (uint64_t)pid);
    if (family->events.ring_count)
        *int_map_slot(&family->lineage, (uint64_t)pid) = true;
}

static bool is_member(const struct descendants *family, pid_t pid)
{
    uint64_t birth = value_of(&family->births, pid);
    return birth && (int_map_find(&family->recent, (uint64_t)pid) || birth == process_birth(pid));
}

pid_t descendants_find_parent(const struct descendants *family, pid_t pid,
                              const struct thread_stat *stat)
{
    pid_t forker = (pid_t)value_of(&family->forked, pid);
    if (forker)
        return forker;
    if (is_member(family, stat->parent))
        return stat->parent;
    return has_mark(family, pid, stat) ? stat->parent : 0;
}

void descendants_free(struct descendants *family)
{
    int_map_free(&family->births);
    int_map_free(&family->recent);
    int_map_free(&family->lineage);
    int_map_free(&family->forked);
    fork_events_close(&family->events);
}
