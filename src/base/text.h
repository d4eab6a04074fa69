/* Small text helpers. Names are untrusted, and may hold any byte but NUL. */
#ifndef WALLPROF_BASE_TEXT_H
#define WALLPROF_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Takes the user's character set if that is UTF-8, as all our text is, and else stays with ASCII.
 * For any other, glibc would load a converter, which can crash a static binary. Numbers read and
 * print the same everywhere. */
void text_use_locale(void);

/* Decodes one UTF-8 character. Returns its length, or 0 if the bytes are not valid UTF-8. */
size_t utf8_decode(const char *bytes, size_t length, uint32_t *code_point);

/* Appends valid UTF-8 that is safe on a terminal and stays on one line: the bytes of control
 * characters, and invalid bytes, become \xNN. Applying it twice changes nothing more. */
void text_append_printable(struct buffer *out, const char *bytes, size_t length);

/* A figure with its unit, returned by value so that it can stand among printf's arguments. */
struct quantity {
    char text[32];
};

/* "85 us", "12.3 ms", "4.20 s" */
struct quantity text_duration(double seconds);
/* "<0.01%", "0.25%", "33.3%": never with an exponent. */
struct quantity text_percent(double percent);
/* "512 B", "1.5 GiB" */
struct quantity text_size(uint64_t bytes);
/* "2024-05-01 09:30:00 UTC", from microseconds since 1970; "" for 0, which is unknown. */
struct quantity text_date(int64_t time);

/* "" for 1, else "s". */
const char *text_plural(uint64_t count);

#endif
