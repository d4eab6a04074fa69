/* JSON's scalars, written one by one: a profile is too big to be built as a tree first. */
#ifndef WALLPROF_FORMAT_JSON_EMIT_H
#define WALLPROF_FORMAT_JSON_EMIT_H

#include <stdint.h>
#include <stdio.h>

/* `text` must be valid UTF-8. */
void emit_string(FILE *out, const char *text);
/* Any text, with its control characters and invalid bytes as \xNN. */
void emit_printable(FILE *out, const char *text);
void emit_integer(FILE *out, int64_t number);
/* A finite number, with as many digits as it takes to read the same one back. */
void emit_number(FILE *out, double number);

#endif
