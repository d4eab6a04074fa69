/* Finds a thread or a process again in another tree: of another view, or of a later snapshot. */
#ifndef WALLPROF_TUI_MODEL_THREAD_KEY_H
#define WALLPROF_TUI_MODEL_THREAD_KEY_H

#include "tui/model/lazy_tree.h"

/* It refers to no profile, and so may outlive its own. */
struct thread_key {
    char *name;
    int32_t tid; /* or 0 */
    uint32_t input;
    struct process process; /* only its numbers count */
    char *kind;             /* NULL unless there are several processes */
    bool is_process;
};

/* The caller frees the key. */
struct thread_key thread_key_of(const struct profile *profile, const struct thread *thread);
/* The same for the node of a thread or a process. */
struct thread_key thread_key_of_node(const struct lazy_tree *tree, node_id node);
void thread_key_free(struct thread_key *key);

/* Whether the node is that very thread. */
bool thread_key_is(const struct thread_key *key, const struct lazy_tree *tree, node_id node);
/* The node of that thread, or else of one like it, such as its pool; or 0. */
node_id thread_key_find(const struct thread_key *key, const struct lazy_tree *tree);

#endif
