/* A line of text that the user types. */
#ifndef WALLPROF_TUI_PROMPT_H
#define WALLPROF_TUI_PROMPT_H

#include "base/buffer.h"

struct viewer;

struct question {
    const char *label;
    const char *advice; /* what may be typed */
    /* `text` is NULL if nothing was typed. */
    void (*answer)(struct viewer *viewer, const char *text);
};

/* Starts as {0}. */
struct prompt {
    const struct question *question; /* NULL while it is closed */
    struct buffer text;
    bool one_key;
};

/* `text`, which may be NULL, is there to be edited. */
void prompt_open(struct prompt *prompt, const struct question *question, const char *text);
/* The first character typed is the answer. */
void prompt_open_for_key(struct prompt *prompt, const struct question *question);
/* Edits the text. Enter closes the prompt and passes on the answer; Escape only closes it. */
void prompt_input(struct prompt *prompt, struct viewer *viewer, int key);

#endif
