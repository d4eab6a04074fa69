/* A line of text that the user types. */
#ifndef WALLPROF_TUI_MODEL_PROMPT_H
#define WALLPROF_TUI_MODEL_PROMPT_H

#include "base/buffer.h"

struct viewer;

struct question {
    const char *label;
    const char *advice; /* what may be typed */
    /* `text` is NULL if nothing was typed. */
    void (*answer)(struct viewer *viewer, const char *text);
    const void *context; /* for `answer`, which finds it in the prompt */
    bool one_key;        /* the first character typed is the answer */
};

/* Starts as {0}. */
struct prompt {
    bool open;
    struct question question;
    struct buffer text;
};

/* `text` is the initial answer, or NULL. */
void prompt_open(struct prompt *prompt, struct question question, const char *text);
/* Edits the text. Enter closes the prompt and passes on the answer; Escape only closes it. */
void prompt_input(struct prompt *prompt, struct viewer *viewer, int key);

#endif
