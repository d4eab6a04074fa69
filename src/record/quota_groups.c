#include "record/quota_groups.h"

#include <stdlib.h>
#include <string.h>

#include "target/cgroup_mounts.h"

static void free_group(struct quota_group *group)
{
    free(group->path);
    free(group->folder);
    free(group);
}

static void add_group(struct quota_groups *groups, struct quota_group *group)
{
    groups->groups = array_reserve(groups->groups, &groups->capacity, groups->count + 1,
                                   sizeof(struct quota_group *));
    groups->groups[groups->count++] = group;
    id_index_add(&groups->index, hash_bytes(group->path, strlen(group->path)),
                 (uint32_t)groups->count);
}

void quota_group_keep(struct quota_group *group)
{
    for (; group; group = group->parent)
        group->is_kept = true;
}

void quota_groups_sweep(struct quota_groups *groups)
{
    size_t count = groups->count;
    groups->count = 0;
    id_index_free(&groups->index);
    for (size_t i = 0; i < count; i++) {
        struct quota_group *group = groups->groups[i];
        if (group->is_kept) {
            group->is_kept = false;
            add_group(groups, group);
        } else {
            free_group(group);
        }
    }
}

void quota_groups_free(struct quota_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        free_group(groups->groups[i]);
    free(groups->groups);
    id_index_free(&groups->index);
    buffer_free(&groups->mounts);
}

static struct quota_group *known_group(const struct quota_groups *groups, const char *path)
{
    struct id_search search = id_index_search(&groups->index, hash_bytes(path, strlen(path)));
    for (uint32_t id; (id = id_index_next(&groups->index, &search));)
        if (strcmp(groups->groups[id - 1]->path, path) == 0)
            return groups->groups[id - 1];
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the groups are nested
static struct quota_group *group_at(struct quota_groups *groups, const char *path, bool unified)
{
    struct quota_group *group = known_group(groups, path);
    if (group)
        return group;
    size_t top = 0;
    group = must_calloc(1, sizeof *group);
    group->path = must_strdup(path);
    group->unified = unified;
    group->folder =
        cgroup_mounted_folder(buffer_text(&groups->mounts), unified ? "" : "cpu", path, &top);
    add_group(groups, group);
    if (group->folder && group->folder[top]) {
        size_t length = (size_t)(strrchr(path, '/') - path);
        char *above = must_strndup(path, length ? length : 1);
        group->parent = group_at(groups, above, unified);
        free(above);
    }
    return group;
}

/* A controller is in version 2 only if no hierarchy of version 1 has it. */
struct quota_group *quota_groups_find(struct quota_groups *groups, const char *text)
{
    char *path = cgroup_path_in(text, "cpu");
    bool unified = !path;
    if (unified)
        path = cgroup_path_in(text, "");
    struct quota_group *group = path ? group_at(groups, path, unified) : NULL;
    free(path);
    return group;
}

static void add_reading(struct cpu_quota *total, const struct cpu_quota *last,
                        const struct cpu_quota *now)
{
    int64_t periods = now->periods - last->periods;
    int64_t throttled = now->throttled_periods - last->throttled_periods;
    /* It is a new group of the same name. */
    if (periods < 0 || throttled < 0)
        periods = throttled = 0;
    bool is_steady = now->quota == last->quota && now->period == last->period;
    if (throttled ? is_steady || !total->quota : !total->throttled_periods) {
        total->quota = now->quota;
        total->period = now->period;
    }
    total->periods += periods;
    total->throttled_periods += throttled;
}

static void read_group(struct quota_group *group)
{
    struct cpu_quota now;
    if (!group->folder || !cpu_quota_read(group->folder, group->unified, &now))
        return;
    add_reading(&group->total, group->has_last ? &group->last : &now, &now);
    group->last = now;
    group->has_last = true;
}

void quota_group_enter(struct quota_group *group)
{
    for (; group; group = group->parent)
        if (group->members++ == 0)
            read_group(group);
}

void quota_group_leave(struct quota_group *group)
{
    for (; group; group = group->parent) {
        if (--group->members == 0) {
            read_group(group);
            group->has_last = false;
        }
    }
}

void quota_group_update(struct quota_group *group, int64_t now)
{
    for (; group && group->read_at != now; group = group->parent) {
        read_group(group);
        group->read_at = now;
    }
}

int64_t quota_group_throttled_time(const struct quota_group *group)
{
    return group ? group->total.throttled_periods * group->total.period : 0;
}

static bool is_tighter(const struct quota_group *one, const struct quota_group *other)
{
    int64_t longer = quota_group_throttled_time(one) - quota_group_throttled_time(other);
    return longer ? longer > 0
                  : (double)one->total.quota / (double)one->total.period <
                        (double)other->total.quota / (double)other->total.period;
}

const struct quota_group *quota_group_tightest(const struct quota_group *group)
{
    const struct quota_group *tightest = NULL;
    for (; group; group = group->parent)
        if (group->total.quota && (!tightest || is_tighter(group, tightest)))
            tightest = group;
    return tightest;
}
