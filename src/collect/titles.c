#include "collect/titles.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

enum {
    MAX_TITLES = 16
};

static bool is_same(const struct shown_title *a, const struct shown_title *b)
{
    return strcmp(a->text, b->text) == 0 && strcmp(a->name, b->name) == 0;
}

static void free_title(struct timed_title *title)
{
    free((char *)title->shown.name);
    free((char *)title->shown.text);
}

static void count_until(struct title_list *list, int64_t now)
{
    if (list->count && now > list->counted_until)
        list->titles[list->present].time += now - list->counted_until;
    if (now > list->counted_until)
        list->counted_until = now;
}

static size_t add(struct title_list *list, const struct shown_title *title)
{
    struct timed_title added = {
        .shown = {must_strdup(title->name), must_strdup(title->text), title->retitled}};
    if (list->count < MAX_TITLES) {
        ARRAY_PUSH(list->titles, list->count, list->capacity, added);
        return list->count - 1;
    }
    size_t shortest = list->longest == 0;
    for (size_t i = 0; i < list->count; i++)
        if (i != list->longest && list->titles[i].time < list->titles[shortest].time)
            shortest = i;
    free_title(&list->titles[shortest]);
    list->titles[shortest] = added;
    return shortest;
}

bool title_list_show(struct title_list *list, const struct shown_title *title, int64_t now)
{
    title_list_longest(list, now);
    list->looks++;
    if (list->count && is_same(title_list_present(list), title))
        return false;
    size_t index = 0;
    while (index < list->count && !is_same(&list->titles[index].shown, title))
        index++;
    list->present = index < list->count ? index : add(list, title);
    return true;
}

bool title_list_is_confirmed(const struct title_list *list, const struct shown_title *next)
{
    return list->looks != 1 || is_same(title_list_present(list), next);
}

const struct shown_title *title_list_present(const struct title_list *list)
{
    return list->count ? &list->titles[list->present].shown : NULL;
}

const struct shown_title *title_list_longest(struct title_list *list, int64_t now)
{
    count_until(list, now);
    if (!list->count)
        return NULL;
    int64_t longest = list->titles[list->longest].time;
    if (list->titles[list->present].time > longest || longest == 0)
        list->longest = list->present;
    return &list->titles[list->longest].shown;
}

void title_list_free(struct title_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free_title(&list->titles[i]);
    free(list->titles);
    *list = (struct title_list){0};
}
