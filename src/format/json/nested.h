/* Writes nested JSON, and keeps track of its commas. */
#ifndef WALLPROF_FORMAT_JSON_NESTED_H
#define WALLPROF_FORMAT_JSON_NESTED_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Starts with only `out` set. */
struct nested_writer {
    FILE *out;
    bool after_value;
};

/* `key` is NULL within an array, and for the outermost value. */

/* `bracket` is '{' or '['. Each later element of an array starts a line. */
void nested_open(struct nested_writer *writer, const char *key, char bracket);
void nested_close(struct nested_writer *writer, char bracket);

void nested_number(struct nested_writer *writer, const char *key, double number);
void nested_bool(struct nested_writer *writer, const char *key, bool value);
/* Control characters and invalid bytes become \xNN. */
void nested_text(struct nested_writer *writer, const char *key, const char *text);

/* These two write nothing for 0 or "". */
void nested_known_number(struct nested_writer *writer, const char *key, double number);
void nested_known_text(struct nested_writer *writer, const char *key, const char *text);

#endif
