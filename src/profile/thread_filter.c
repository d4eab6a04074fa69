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

bool thread_filter_accepts_names(const struct thread_filter *filter, const char *const *names,
                                 size_t count)
{
    bool matched = !filter->match || !*filter->match;
    for (size_t i = 0; i < count; i++) {
        if (filter->exclude && any_item_within(filter->exclude, names[i]))
            return false;
        matched = matched || any_item_within(filter->match, names[i]);
    }
    return matched;
}

bool thread_filter_accepts(const struct thread_filter *filter, const char *name)
{
    return thread_filter_accepts_names(filter, &name, 1);
}
