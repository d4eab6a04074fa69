#include "record/near_names.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/outfile.h"
#include "base/text.h"

enum {
    MOST_LISTED = 8,
    SHORTEST_PART = 3, /* a shorter name is a part of too many */
};

/* The best comes first. */
enum nearness {
    SAME_PROGRAM, /* its path or its title was given, or its name in another case */
    TYPO,
    PART,
    UNRELATED,
};

struct candidate {
    char name[TASK_NAME_SIZE];
    enum nearness nearness;
};

static size_t least(size_t one, size_t other)
{
    return one < other ? one : other;
}

static bool same_letter(char one, char other)
{
    return tolower((unsigned char)one) == tolower((unsigned char)other);
}

/* Edit distance in which a swap of neighbours counts once, over as much as the kernel keeps. */
static size_t count_typos(const char *one, const char *other)
{
    size_t rows = strnlen(one, PROCESS_NAME_LENGTH), columns = strnlen(other, PROCESS_NAME_LENGTH);
    size_t cost[PROCESS_NAME_LENGTH + 1][PROCESS_NAME_LENGTH + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j)
                best = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                             cost[i - 1][j - 1] + !same_letter(one[i - 1], other[j - 1]));
            if (i > 1 && j > 1 && same_letter(one[i - 1], other[j - 2]) &&
                same_letter(one[i - 2], other[j - 1]))
                best = least(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

static bool has_part(const char *whole, const char *part)
{
    return strlen(part) >= SHORTEST_PART && strcasestr(whole, part);
}

static bool has_title(pid_t pid, const char *given)
{
    char *title = process_command_line(pid);
    bool found = strlen(given) >= SHORTEST_PART && text_starts_with(title, given);
    free(title);
    return found;
}

static enum nearness nearness_of(const char *given, pid_t pid, const char *name)
{
    const char *leaf = path_leaf(given);
    size_t typos = count_typos(leaf, name), length = strlen(leaf);
    if (!typos || has_title(pid, given))
        return SAME_PROGRAM;
    if (length >= SHORTEST_PART && typos <= (length > 5 ? 2 : 1))
        return TYPO;
    return has_part(name, leaf) || has_part(leaf, name) ? PART : UNRELATED;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *one = left, *other = right;
    return one->nearness != other->nearness ? (int)one->nearness - (int)other->nearness
                                            : strcmp(one->name, other->name);
}

static bool is_first_of_its_name(const struct candidate *candidates, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (strcmp(candidates[i].name, candidates[index].name) == 0)
            return false;
    return true;
}

/* The caller frees the text, which is empty if no name is near. */
static char *list_near_names(const char *given, const struct tid_list *processes)
{
    struct candidate *candidates = must_calloc(processes->count + 1, sizeof *candidates);
    size_t count = 0;
    for (size_t i = 0; i < processes->count; i++) {
        struct thread_stat stat;
        pid_t pid = processes->ids[i];
        if (!thread_read_stat(pid, pid, &stat))
            continue;
        memcpy(candidates[count].name, stat.name, sizeof stat.name);
        candidates[count].nearness = nearness_of(given, pid, stat.name);
        count += candidates[count].nearness != UNRELATED;
    }
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    struct buffer list = {0};
    for (size_t i = 0, listed = 0; i < count && listed < MOST_LISTED; i++)
        if (is_first_of_its_name(candidates, i))
            buffer_printf(&list, "%s%s", listed++ ? ", " : "", candidates[i].name);
    free(candidates);
    return buffer_take(&list);
}

bool near_names_explain(const char *name, const struct tid_list *processes, struct error *error)
{
    error_set(error, "no process is named '%s'", name);
    error->code = ESRCH;
    const char *mistake = strchr(name, ' ')   ? "-p takes a name, not a title or command line; "
                          : strchr(name, '/') ? "-p takes a name, not a path; "
                                              : "";
    char *near = list_near_names(name, processes);
    if (*near)
        error_cure(error, "%snear names: %s", mistake, near);
    else
        error_cure(error, "%sps -e lists the names", mistake);
    free(near);
    return false;
}
