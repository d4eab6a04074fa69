#include "mi/quote.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *mi_quote(const char *text)
{
    enum {
        LONGEST_ESCAPE = 4
    };
    char *quoted = calloc(strlen(text) + 1, LONGEST_ESCAPE);
    if (!quoted)
        return NULL;
    char *out = quoted;
    *out++ = '"';
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte < ' ' || byte > '~') {
            out += snprintf(out, LONGEST_ESCAPE + 1, "\\%03o", byte);
            continue;
        }
        if (byte == '"' || byte == '\\')
            *out++ = '\\';
        *out++ = *text;
    }
    *out = '"';
    return quoted;
}
