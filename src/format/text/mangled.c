#include "format/text/mangled.h"

#include <setjmp.h>
#include <string.h>

#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "base/buffer.h"
#include "base/text.h"

/* A mangled name refers back to its own parts, so 200 bytes can stand for gigabytes. */
enum {
    MOST_GROWTH = 100
};

struct growing_name {
    struct buffer text;
    size_t most;
    jmp_buf too_long; /* libiberty has no other way to stop */
};

static void append_piece(const char *piece, size_t length, void *context)
{
    struct growing_name *name = context;
    if (name->text.length + length > name->most)
        longjmp(name->too_long, 1);
    buffer_append(&name->text, piece, length);
}

/* Rust's older scheme is valid C++ too, so Rust goes first. */
static bool expand(const char *symbol, struct growing_name *name)
{
    if (setjmp(name->too_long))
        return false;
    if (rust_demangle_callback(symbol, DMGL_PARAMS, append_piece, name))
        return true;
    buffer_truncate(&name->text, 0);
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, append_piece,
                                      name);
}

string_id mangled_undo(struct profile *profile, struct int_map *known, string_id name)
{
    const char *symbol = profile_text(profile, name);
    if (!text_starts_with(symbol, "_Z") && !text_starts_with(symbol, "_R"))
        return name;
    uint64_t *answer = int_map_slot(known, name);
    if (*answer)
        return (string_id)*answer;

    /* "@plt" and a symbol's version are no part of the scheme. */
    size_t length = strcspn(symbol, "@");
    struct buffer bare = {0};
    buffer_append(&bare, symbol, length);
    struct growing_name plain = {.most = length * MOST_GROWTH};
    *answer = name;
    if (expand(bare.data, &plain) && plain.text.length) {
        buffer_append_text(&plain.text, symbol + length);
        *answer = profile_intern(profile, plain.text.data);
    }
    buffer_free(&plain.text);
    buffer_free(&bare);
    return (string_id)*answer;
}
