#include "profile/view/groups.h"

#include <stdlib.h>
#include <string.h>

void groups_init(struct groups *groups, enum likeness likeness)
{
    *groups = (struct groups){.likeness = likeness};
    strings_init(&groups->kinds);
    ARRAY_PUSH(groups->items, groups->count, groups->capacity, (struct group){0});
}

void groups_free(struct groups *groups)
{
    free(groups->items);
    strings_free(&groups->kinds);
    int_map_free(&groups->by_kind);
    buffer_free(&groups->scratch);
}

static const char *first_name(const struct group *group)
{
    return profile_text(group->profile, process_name(group->profile, group->first));
}

uint32_t groups_add(struct groups *groups, const struct profile *profile, process_index process)
{
    if (!process)
        return 0;
    const char *name = profile_text(profile, process_name(profile, process));
    buffer_truncate(&groups->scratch, 0);
    process_kind(&groups->scratch, profile, process, groups->likeness, 0);
    string_id kind = strings_intern_text(&groups->kinds, buffer_text(&groups->scratch));
    uint64_t *slot = int_map_slot(&groups->by_kind, kind);
    if (!*slot) {
        *slot = groups->count;
        struct group group = {.profile = profile, .first = process, .shared = strlen(name)};
        ARRAY_PUSH(groups->items, groups->count, groups->capacity, group);
    }
    struct group *group = &groups->items[*slot];
    const char *first = first_name(group);
    size_t shared = 0;
    while (shared < group->shared && name[shared] == first[shared])
        shared++;
    group->shared = shared;
    group->mixed |= strcmp(name, first) != 0;
    return (uint32_t)*slot;
}

char *groups_name(const struct groups *groups, uint32_t index)
{
    const struct group *group = &groups->items[index];
    if (!group->mixed)
        return must_strdup(index ? first_name(group) : "");
    struct buffer name = {0};
    if (process_kind(&name, group->profile, group->first, groups->likeness, group->shared))
        buffer_append_text(&name, " *");
    return buffer_take(&name);
}

string_id groups_intern_name(const struct groups *groups, uint32_t index, struct profile *profile)
{
    char *name = groups_name(groups, index);
    string_id id = profile_intern(profile, name);
    free(name);
    return id;
}
