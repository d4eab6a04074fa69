#include "tui/model/run_search.h"

#include <stdlib.h>

#include "profile/view/names.h"
#include "tui/model/search.h"

void run_search_close(struct run_search *search)
{
    free(search->by_name);
    free(search->by_stack);
    *search = (struct run_search){0};
}

static bool function_matches(struct run_search *search, const struct viewer *viewer, string_id name)
{
    if (!search->by_name[name]) {
        const char *full = profile_text(viewer->profile, name);
        struct buffer shortened = {0};
        if (search->short_names)
            short_name(&shortened, full);
        search->by_name[name] =
            1 + search_matches_text(viewer, search->short_names ? buffer_text(&shortened) : full);
        buffer_free(&shortened);
    }
    return search->by_name[name] > 1;
}

bool run_search_update(struct run_search *search, const struct viewer *viewer)
{
    const struct profile *profile = viewer->profile;
    bool short_names = viewer->shown->options.short_names;
    if (search->text == viewer->search && (!search->text || search->short_names == short_names))
        return false;
    run_search_close(search);
    if (!viewer->search)
        return true;
    search->text = viewer->search;
    search->short_names = short_names;
    search->by_name = must_calloc(profile->strings.count, 1);
    search->by_stack = must_calloc(profile->stack_count, sizeof *search->by_stack);
    for (size_t id = 1; id < profile->stack_count; id++) {
        struct stack stack = profile->stacks[id];
        search->by_stack[id] = search->by_stack[stack.parent] ||
                               function_matches(search, viewer, profile->frames[stack.frame].name);
    }
    return true;
}

bool run_search_matches(struct run_search *search, const struct viewer *viewer,
                        const struct activity *activity)
{
    const struct view_options *options = &viewer->shown->options;
    if (!search->text)
        return false;
    if (options->kernel &&
        (search->by_stack[activity->kernel] || function_matches(search, viewer, activity->syscall)))
        return true;
    if (search->by_stack[activity->stack] || (options->wakers && search->by_stack[activity->waker]))
        return true;
    string_id object = viewer->profile->frames[activity->wait.object].name;
    return object && search_matches_text(viewer, profile_text(viewer->profile, object));
}
