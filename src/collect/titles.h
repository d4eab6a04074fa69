/* The command lines that one process shows, by exec or by writing a title, and for how long. */
#ifndef WALLPROF_COLLECT_TITLES_H
#define WALLPROF_COLLECT_TITLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct shown_title {
    const char *name; /* the process's */
    const char *text;
    bool retitled; /* as in `struct process` */
};

struct timed_title {
    struct shown_title shown; /* its strings are the list's */
    int64_t time;
};

/* Starts as {0}. A title may hold a counter, so only those that were shown longest are kept. */
struct title_list {
    struct timed_title *titles;
    size_t count, capacity;
    size_t present, longest; /* indexes */
    int64_t counted_until;
    uint64_t looks;
};

/* The process shows this from `now` on. Returns true if that is a change. */
bool title_list_show(struct title_list *list, const struct shown_title *title, int64_t now);

/* False if the list holds only a title that was seen once, and `next` is another. */
bool title_list_is_confirmed(const struct title_list *list, const struct shown_title *next);

/* Both are NULL for an empty list, and valid until the next title_list_show(). */
const struct shown_title *title_list_present(const struct title_list *list);
const struct shown_title *title_list_longest(struct title_list *list, int64_t now);

/* Leaves it empty and usable. */
void title_list_free(struct title_list *list);

#endif
