#include "profile/thread_filter.h"

#include <string.h>

/* An empty item, as after a trailing comma, matches nothing. */
static bool any_item_within(const char *list, const char *name)
{
    size_t name_length = strlen(name);
    for (const char *item = list; *item;) {
        size_t length = strcspn(item, ",");
        if (length && memmem(name, name_length, item, length))
            return true;
        item += length + (item[length] == ',');
    }
    return false;
}

bool thread_filter_accepts(const struct thread_filter *filter, const char *name)
{
    if (filter->match && *filter->match && !any_item_within(filter->match, name))
        return false;
    return !filter->exclude || !any_item_within(filter->exclude, name);
}
