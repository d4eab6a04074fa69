/* The columns, bars and descriptions that several panes share. */
#ifndef WALLPROF_TUI_PANES_WIDGETS_H
#define WALLPROF_TUI_PANES_WIDGETS_H

#include "tui/model/viewer.h"

/* The columns before a name, which depend on the width of the screen. Each function draws the
 * cursor's gutter too, and leaves the pen where the name goes. */
void draw_figure_titles(struct pen *pen, const struct viewer *viewer);
/* In percent. The bar fills `fraction` of its column, coloured by `states` unless that is NULL. */
void draw_shares(struct pen *pen, const struct viewer *viewer, double total, double self,
                 double fraction, const double *states);
/* For a row of a diff. */
void draw_change(struct pen *pen, const struct viewer *viewer, struct change change);
/* For a thread: its weight in place of the shares, and a bar of its states if they are known. */
void draw_thread_figures(struct pen *pen, const struct viewer *viewer, double weight,
                         const double *states);

/* Marks a row that has been drawn as the cursor's. `name` is the pen as it was before the name. */
void draw_cursor(struct pen row, const struct pen *name);
/* For the node of a thread or process: "msgr-worker-* ×3", "log 4312", or "nginx 12 on alpha". */
void draw_thread_name(struct pen *pen, enum style style, const struct lazy_tree *tree,
                      node_id node);
/* For a heading: its name, after that of the process above it. */
void draw_thread_path(struct pen *pen, const struct lazy_tree *tree, node_id node);

/* How a state is drawn in bars and in the timeline. */
struct state_look {
    enum thread_state state;
    enum style style;
    const char *symbol, *word;
};

const struct state_look *state_look(enum thread_state state);
/* The states in which there is weight, with their symbols, at the right end. */
void draw_state_legend(struct pen *pen, const double *states);

enum style change_style(struct change change);
/* "+12.5", or "~+0.3" for what may be noise */
struct quantity change_text(struct change change);

/* These append to a detail's facts. */
void describe_fact(struct detail *detail, const char *format, ...) PRINTF_LIKE(2, 3);
void describe_change(struct detail *detail, struct change change);
/* Sets the name too. */
void describe_frame(struct detail *detail, const struct profile *profile, frame_id frame);

/* A pane's `describe`, for those that show the tree. */
void describe_tree(struct viewer *viewer, void *state, struct detail *detail);

/* A thread's name, or a placeholder where it has none. */
const char *thread_label(const struct profile *profile, string_id name);

#endif
