#include "collect/kernel_stack.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A line is "[<0>] NAME+0x1c/0x90 [MODULE]", or just "NAME". */
static stack_id add_line(struct collector *collector, stack_id parent, const char *line)
{
    const char *name = *line == '[' ? line + strcspn(line, " \n") : line;
    name += strspn(name, " ");
    size_t length = strcspn(name, "+ \n");
    if (length == 0 || isdigit((unsigned char)*name))
        return parent;
    char *copy = must_strndup(name, length);
    frame_id frame = collector_named_frame(collector, copy, FRAME_KERNEL);
    free(copy);
    return collector_push(collector, parent, frame);
}

stack_id kernel_stack_intern(struct collector *collector, struct int_map *known, const char *text)
{
    size_t length = strlen(text);
    uint64_t *stack = int_map_slot(known, hash_bytes(text, length));
    if (*stack)
        return (stack_id)*stack;
    /* The outermost frame is on the last line. */
    for (size_t at = length; at-- > 0;)
        if (at == 0 || text[at - 1] == '\n')
            *stack = add_line(collector, (stack_id)*stack, text + at);
    return (stack_id)*stack;
}
