/* The viewer's state, and what input does to it. Nothing here touches a terminal. */
#ifndef WALLPROF_TUI_VIEWER_H
#define WALLPROF_TUI_VIEWER_H

#include "tui/pane.h"
#include "tui/prompt.h"
#include "tui/scene.h"
#include "tui/tui.h"

/* The parts of the screen, from the top. On a small one, some have no height. */
struct layout {
    int height, width;
    struct area tabs, status, heading, body, detail, keys;
};

struct viewer {
    const struct tui_setup *setup;
    const struct profile *profile;
    struct profile *snapshot; /* the same, if it is the viewer's to free */
    struct scene *scene;
    struct layout layout;

    enum pane_id pane;
    enum pane_id tab; /* the same, or the one that a page covers */
    void *states[PANE_COUNT];

    struct prompt prompt;
    struct buffer notice; /* shown until the next key */
    bool notice_is_error;
    char *search;
    uint8_t *verdicts; /* by string: whether it matches the search, plus 1; or NULL */
    char *export_path; /* the last one given */
    void (*use_path)(struct viewer *viewer); /* what that was asked for */

    bool recording; /* more snapshots may come */
    bool waiting;   /* for the first */
    bool touched;   /* by the user, whose place is then kept between snapshots */
    bool repaint, quit;
};

extern const struct pane *const panes[PANE_COUNT];

/* Fails if the profile cannot give the view that the setup asks for. */
bool viewer_open(struct viewer *viewer, const struct tui_setup *setup, struct error *error);
void viewer_close(struct viewer *viewer);

void viewer_resize(struct viewer *viewer, int height, int width);
void viewer_input(struct viewer *viewer, struct input input);
/* Asks a recording for news. Returns whether there was any. */
bool viewer_refresh(struct viewer *viewer);
/* For when no key is waiting. Returns whether it should be called again. */
bool viewer_work_ahead(struct viewer *viewer);

/* For the panes: */

/* Replaces the scene. If the profile cannot give that view, says why and returns false. */
bool viewer_set_options(struct viewer *viewer, const struct view_options *options);
void viewer_show_pane(struct viewer *viewer, enum pane_id pane);
/* Goes to a thread in the tree, with its hot path open, splitting the pools if it is in one. With
 * a `tid` of 0 it goes by name. May replace the scene. */
void viewer_show_thread(struct viewer *viewer, const char *name, int32_t tid);

void viewer_say(struct viewer *viewer, const char *format, ...) PRINTF_LIKE(2, 3);
void viewer_complain(struct viewer *viewer, const struct error *error);

/* The outline that the tree and the flame graph show now. */
static inline struct outline *viewer_outline(struct viewer *viewer)
{
    return scene_outline(viewer->scene, viewer->scene->options.invert);
}

/* Whether the view has no samples. */
static inline bool viewer_is_empty(struct viewer *viewer)
{
    return scene_is_empty(viewer->scene);
}

/* What is selected in the current tab. The caller frees both buffers. */
struct detail viewer_describe(struct viewer *viewer);

#endif
