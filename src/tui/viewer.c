#include "tui/viewer.h"

#include <stdlib.h>

#include "tui/browse.h"
#include "tui/export.h"
#include "tui/filters.h"
#include "tui/holders.h"
#include "tui/search.h"

enum {
    WHEEL_ROWS = 3
};

const struct pane *const panes[PANE_COUNT] = {
    [PANE_TREE] = &tree_pane,           [PANE_INVERTED] = &inverted_pane,
    [PANE_FUNCTIONS] = &functions_pane, [PANE_FLAME] = &flame_pane,
    [PANE_TIMELINE] = &timeline_pane,   [PANE_LOCKS] = &locks_pane,
    [PANE_HELP] = &help_pane,           [PANE_INFO] = &info_pane,
};

void viewer_say(struct viewer *viewer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = must_vformat(format, args);
    va_end(args);
    buffer_truncate(&viewer->notice, 0);
    buffer_append_text(&viewer->notice, text);
    viewer->notice_is_error = false;
    free(text);
}

void viewer_complain(struct viewer *viewer, const struct error *error)
{
    viewer_say(viewer, "%s%s%s", error->cause, *error->cure ? "; " : "", error->cure);
    viewer->notice_is_error = true;
}

static void forget_scene(struct viewer *viewer)
{
    for (size_t i = 0; i < PANE_COUNT; i++)
        if (panes[i]->forget)
            panes[i]->forget(viewer, viewer->states[i]);
    search_forget(viewer);
}

static bool change_scene(struct viewer *viewer, const struct profile *profile,
                         const struct view_options *options)
{
    struct error error;
    const struct profile *base = viewer->waiting ? NULL : viewer->setup->base;
    struct scene *scene = scene_open(profile, base, options, &error);
    if (!scene) {
        viewer_complain(viewer, &error);
        return false;
    }
    forget_scene(viewer);
    if (viewer->touched)
        scene_succeed(scene, viewer->scene);
    else
        scene_close(viewer->scene);
    viewer->scene = scene;
    viewer->profile = profile;
    return true;
}

bool viewer_set_options(struct viewer *viewer, const struct view_options *options)
{
    return change_scene(viewer, viewer->profile, options);
}

bool viewer_open(struct viewer *viewer, const struct tui_setup *setup, struct error *error)
{
    *viewer = (struct viewer){.setup = setup, .profile = setup->profile};
    viewer->recording = viewer->waiting = setup->refresh != NULL;
    if (viewer->waiting)
        viewer->profile = viewer->snapshot =
            profile_new(HAS_THREADS | HAS_TIMES | HAS_STATES | HAS_KERNEL | HAS_WAKERS | HAS_LOCKS);
    struct view_options options = setup->options;
    options.group = options.short_names = true;
    viewer->scene =
        scene_open(viewer->profile, viewer->waiting ? NULL : setup->base, &options, error);
    if (!viewer->scene) {
        profile_free(viewer->snapshot);
        return false;
    }
    for (size_t i = 0; i < PANE_COUNT; i++)
        viewer->states[i] = must_calloc(1, panes[i]->state_size);
    viewer->pane = viewer->tab = setup->locks     ? PANE_LOCKS
                                 : options.invert ? PANE_INVERTED
                                                  : PANE_TREE;
    viewer_resize(viewer, 24, 80);
    return true;
}

void viewer_close(struct viewer *viewer)
{
    forget_scene(viewer);
    scene_close(viewer->scene);
    for (size_t i = 0; i < PANE_COUNT; i++) {
        if (panes[i]->release)
            panes[i]->release(viewer->states[i]);
        free(viewer->states[i]);
    }
    profile_free(viewer->snapshot);
    buffer_free(&viewer->prompt.text);
    buffer_free(&viewer->notice);
    free(viewer->search);
    free(viewer->export_path);
}

void viewer_resize(struct viewer *viewer, int height, int width)
{
    struct layout *layout = &viewer->layout;
    *layout = (struct layout){
        .height = height,
        .width = width,
        .tabs.height = height >= 6,
        .status.height = height >= 10,
        .heading.height = height >= 8,
        .detail.height = height < 12 ? 0 : clamp(height / 12, 2, 4),
        .keys.height = height >= 3,
    };
    struct area *parts[] = {&layout->tabs, &layout->status, &layout->heading,
                            &layout->body, &layout->detail, &layout->keys};
    int taken = 0, top = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        taken += parts[i]->height;
    layout->body.height = height - taken;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i]->top = top;
        parts[i]->width = width;
        top += parts[i]->height;
    }
}

static void take_snapshot(struct viewer *viewer, struct profile *snapshot)
{
    const struct view_options *options = &viewer->scene->options;
    /* Better a plain view, with the reason on show, than none. */
    struct view_options plain = {
        .group = options->group, .short_names = options->short_names, .invert = options->invert};
    bool was_waiting = viewer->waiting;
    viewer->waiting = false;
    if (change_scene(viewer, snapshot, options) || change_scene(viewer, snapshot, &plain)) {
        profile_free(viewer->snapshot);
        viewer->snapshot = snapshot;
    } else {
        viewer->waiting = was_waiting;
        profile_free(snapshot);
    }
}

bool viewer_refresh(struct viewer *viewer)
{
    bool finished = false;
    struct profile *snapshot = viewer->setup->refresh(viewer->setup->context, &finished);
    if (snapshot)
        take_snapshot(viewer, snapshot);
    if (finished) {
        viewer->recording = false;
        /* With nothing to look at, the caller's account of what went wrong matters most. */
        viewer->quit |= viewer->waiting;
        viewer_say(viewer, "The recording has ended. Look around; q quits.");
    }
    return snapshot || finished;
}

bool viewer_work_ahead(struct viewer *viewer)
{
    if (viewer->recording || viewer_is_empty(viewer))
        return false;
    for (size_t i = 0; i < PANE_COUNT; i++)
        if (panes[i]->work_ahead && panes[i]->work_ahead(viewer, viewer->states[i]))
            return true;
    return false;
}

static bool pane_is_active(struct viewer *viewer)
{
    return viewer->pane >= PANE_TAB_COUNT || !viewer_is_empty(viewer);
}

void viewer_show_pane(struct viewer *viewer, enum pane_id pane)
{
    if (pane < PANE_TAB_COUNT && pane != viewer->tab) {
        const struct outline *before = viewer_outline(viewer);
        viewer->scene->options.invert = pane == PANE_INVERTED;
        browse_follow_thread(viewer_outline(viewer), before);
        viewer->tab = pane;
    }
    viewer->pane = pane;
    if (panes[pane]->enter && pane_is_active(viewer))
        panes[pane]->enter(viewer, viewer->states[pane]);
}

/* The node of that very thread, or 0. A diff knows only pools, and takes the thread's. */
static node_id find_thread(struct viewer *viewer, const char *name, int32_t tid)
{
    const struct outline *outline = scene_outline(viewer->scene, false);
    node_id node = browse_find_thread(outline, name, tid);
    return !node || !tid || outline->diff || outline->threads[node].now->tid == tid ? node : 0;
}

void viewer_show_thread(struct viewer *viewer, const char *name, int32_t tid)
{
    char *kept = must_strdup(name);
    node_id thread = find_thread(viewer, kept, tid);
    struct view_options options = viewer->scene->options;
    if (!thread && options.group &&
        browse_find_thread(scene_outline(viewer->scene, false), kept, 0)) {
        options.group = false;
        viewer_set_options(viewer, &options);
        thread = find_thread(viewer, kept, tid);
    }
    if (thread) {
        viewer_show_pane(viewer, PANE_TREE);
        browse_visit_thread(viewer_outline(viewer), thread);
    } else {
        viewer_say(viewer, "%s (%d) is not in this view; r removes the filters.", kept, tid);
    }
    free(kept);
}

struct detail viewer_describe(struct viewer *viewer)
{
    struct detail detail = {0};
    if (panes[viewer->tab]->describe && !viewer_is_empty(viewer))
        panes[viewer->tab]->describe(viewer, viewer->states[viewer->tab], &detail);
    return detail;
}

static void invert(struct viewer *viewer)
{
    if (viewer->tab != PANE_FLAME) {
        viewer_show_pane(viewer, viewer->tab == PANE_INVERTED ? PANE_TREE : PANE_INVERTED);
        return;
    }
    const struct outline *before = viewer_outline(viewer);
    viewer->scene->options.invert ^= true;
    browse_follow_thread(viewer_outline(viewer), before);
}

static void act_in_pane(struct viewer *viewer, enum action action)
{
    if (pane_is_active(viewer))
        panes[viewer->pane]->act(viewer, viewer->states[viewer->pane], action);
}

static void act(struct viewer *viewer, enum action action, int key)
{
    switch (action) {
    case ACTION_INVERT:
        invert(viewer);
        break;
    case ACTION_PANE:
        viewer_show_pane(viewer, (enum pane_id)(key - '1'));
        break;
    case ACTION_NEXT_PANE:
        viewer_show_pane(viewer, (viewer->tab + 1) % PANE_TAB_COUNT);
        break;
    case ACTION_PREVIOUS_PANE:
        viewer_show_pane(viewer, (viewer->tab + PANE_TAB_COUNT - 1) % PANE_TAB_COUNT);
        break;
    case ACTION_SEARCH:
        search_ask(viewer);
        break;
    case ACTION_FIND_NEXT:
    case ACTION_FIND_PREVIOUS:
        search_again(viewer, action == ACTION_FIND_NEXT ? +1 : -1);
        break;
    case ACTION_EXPORT:
        export_ask(viewer);
        break;
    case ACTION_HELP:
    case ACTION_INFO:
        viewer_show_pane(viewer, action == ACTION_HELP ? PANE_HELP : PANE_INFO);
        break;
    case ACTION_HOLDER:
        if (viewer->pane == PANE_LOCKS)
            act_in_pane(viewer, action);
        else
            holders_jump_from_outline(viewer);
        break;
    case ACTION_CLOSE_PAGE:
        viewer->pane = viewer->tab;
        break;
    case ACTION_REPAINT:
        viewer->repaint = true;
        break;
    case ACTION_QUIT:
        if (viewer->setup->offered_path && !viewer->waiting)
            export_offer_saving(viewer);
        else
            viewer->quit = true;
        break;
    default:
        if (!filters_act(viewer, action))
            act_in_pane(viewer, action);
    }
}

static void use_mouse(struct viewer *viewer, struct input input)
{
    if (input.key == INPUT_WHEEL_UP || input.key == INPUT_WHEEL_DOWN) {
        for (int i = 0; i < WHEEL_ROWS; i++)
            act_in_pane(viewer, input.key == INPUT_WHEEL_UP ? ACTION_UP : ACTION_DOWN);
    } else if (panes[viewer->pane]->mouse && pane_is_active(viewer)) {
        panes[viewer->pane]->mouse(viewer, viewer->states[viewer->pane], input);
    }
}

void viewer_input(struct viewer *viewer, struct input input)
{
    if (input.key == INPUT_NONE)
        return;
    viewer->touched = true;
    if (input.key != INPUT_RELEASE)
        buffer_truncate(&viewer->notice, 0);
    const struct binding *binding = keys_lookup(viewer->pane, input.key);
    if (viewer->prompt.question)
        prompt_input(&viewer->prompt, viewer, input.key);
    else if (input.key >= INPUT_WHEEL_UP)
        use_mouse(viewer, input);
    else if (binding)
        act(viewer, binding->action, input.key);
    else if (input.key < 0x80)
        viewer_say(viewer, "%s does nothing here; ? lists the keys.", key_name(input.key).text);
}
