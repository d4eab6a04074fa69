#include "tui/search.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tui/browse.h"

bool search_matches_text(const struct viewer *viewer, const char *text)
{
    if (!viewer->search)
        return false;
    for (const char *byte = viewer->search; *byte; byte++)
        if (isupper((unsigned char)*byte))
            return strstr(text, viewer->search) != NULL;
    return strcasestr(text, viewer->search) != NULL;
}

bool search_matches(void *context, string_id name)
{
    struct viewer *viewer = context;
    if (!viewer->verdicts)
        viewer->verdicts = must_calloc(viewer->scene->profile->strings.count, 1);
    if (!viewer->verdicts[name])
        viewer->verdicts[name] = 1 + search_matches_text(viewer, scene_name(viewer->scene, name));
    return viewer->verdicts[name] > 1;
}

void search_forget(struct viewer *viewer)
{
    free(viewer->verdicts);
    viewer->verdicts = NULL;
}

/* Names are far fewer than nodes, so this settles a search in vain quickly. */
static bool any_name_matches(struct viewer *viewer)
{
    for (string_id name = 1; name < viewer->scene->profile->strings.count; name++)
        if (search_matches(viewer, name))
            return true;
    return false;
}

bool search_outline(struct viewer *viewer, void *state, int direction)
{
    (void)state;
    struct outline *outline = viewer_outline(viewer);
    node_id found =
        any_name_matches(viewer) ? browse_find(outline, direction, search_matches, viewer) : 0;
    if (found)
        browse_select(outline, found);
    return found != 0;
}

void search_again(struct viewer *viewer, int direction)
{
    const struct pane *pane = panes[viewer->pane];
    if (!viewer->search)
        viewer_say(viewer, "Nothing is being searched for; / starts a search.");
    else if (viewer_is_empty(viewer) || !pane->find ||
             !pane->find(viewer, viewer->states[viewer->pane], direction))
        viewer_say(viewer, "Not found: %s", viewer->search);
}

static void start_search(struct viewer *viewer, const char *text)
{
    free(viewer->search);
    viewer->search = text ? must_strdup(text) : NULL;
    search_forget(viewer);
    if (text)
        search_again(viewer, +1);
}

void search_ask(struct viewer *viewer)
{
    static const struct question question = {
        "Search", "Part of a function's or a thread's name. Then n and N go from match to match.",
        start_search};
    prompt_open(&viewer->prompt, &question, NULL);
}
