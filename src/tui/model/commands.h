/* The actions that all panes share, except the search (search.h). */
#ifndef WALLPROF_TUI_MODEL_COMMANDS_H
#define WALLPROF_TUI_MODEL_COMMANDS_H

#include "tui/model/viewer.h"

/* Changes an option of the view, or asks for its value. Returns false for any other action. */
bool filters_act(struct viewer *viewer, enum action action);

/* Asks for a path to save the view to, and once more before it replaces a file. */
void export_ask(struct viewer *viewer);
/* Asks whether to save the recording, and where, and then quits. */
void export_offer_saving(struct viewer *viewer);

/* Some of the waits of a thread or pool. */
struct wait_choice {
    const struct view *view; /* of the viewer's profile; the next two are of its `profile` */
    const struct thread *waiter;
    const struct int_map *stacks; /* only those in these; or NULL */
    const char *object;           /* only those on this; or NULL */
    enum wait_kind kind;          /* only those of this, if `object` is "" */
};

/* Shows in the tree the thread that held up those waits longest, or says why there is none. May
 * replace the shown view. */
void holders_jump(struct viewer *viewer, const struct wait_choice *choice);
/* The same for the waits at and below the tree's cursor. */
void holders_jump_from_tree(struct viewer *viewer);
/* What the first peer of a chain did; or NULL, after saying why that is not known. */
const struct doing *holders_first_cause(struct viewer *viewer, const struct cause_list *causes);
/* A wait's peer by the record alone: "thread 13", "nginx (pid 12)". The caller frees it. */
char *holders_peer_text(const struct profile *profile, const struct wait *wait);

#endif
