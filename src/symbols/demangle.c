#include "symbols/demangle.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "base/alloc.h"
#include "base/text.h"

/* libiberty refuses names of over 1,024 bytes unless its limit is lifted, and then takes stack in
 * proportion to the length: under 100 bytes for each. */
enum {
    MANGLED_LIMIT = 16384
};

/* The length of a clone's suffix at `text`, with its numbers; or 0. */
static size_t suffix_length(const char *text)
{
    static const char *const kinds[] = {
        ".cold", ".part",        ".isra",   ".constprop", ".lto_priv", ".localalias",
        ".llvm", ".specialized", ".__uniq", ".__part",    ".clone",
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!text_starts_with(text, kinds[i]))
            continue;
        size_t length = strlen(kinds[i]);
        while (text[length] == '.' && isdigit((unsigned char)text[length + 1]))
            length += 1 + strspn(text + length + 1, "0123456789");
        return length;
    }
    return 0;
}

static void drop_clone_suffixes(char *name)
{
    /* Go's assembly functions have this one suffix; `runtime.clone` is such a function. */
    if (text_ends_with(name, ".abi0") && name[0] != '.') {
        name[strlen(name) - strlen(".abi0")] = '\0';
        return;
    }
    char *first = strchr(name, '.');
    /* In Go's `main.part` and `main.T.clone` the dots are part of the name. gcc numbers all its
     * clones but the cold ones. */
    for (char *dot = first; dot; dot = strchr(dot + 1, '.')) {
        const char *end = dot;
        for (size_t length; (length = suffix_length(end));)
            end += length;
        bool marked = end > dot && (isdigit((unsigned char)end[-1]) ||
                                    (dot == first && text_ends_with(dot, ".cold")) ||
                                    text_ends_with(dot, ".localalias"));
        if (!*end && dot > name && marked) {
            *dot = '\0';
            return;
        }
    }
}

static void drop_version(char *name)
{
    char *at = strchr(name, '@');
    /* Go's names can hold a module's version, before a slash or a bracket. */
    if (at && at > name && !strpbrk(at, "/()[]") && strcmp(at, "@plt") != 0)
        *at = '\0';
}

bool is_mangled(const char *symbol)
{
    return text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R");
}

char *demangle(const char *symbol)
{
    char *name = must_strdup(symbol);
    drop_version(name);
    drop_clone_suffixes(name);
    if (name[0] != '_' || strlen(name) > MANGLED_LIMIT)
        return name;
    /* Rust's older scheme is valid C++ too, so Rust goes first. */
    char *plain = rust_demangle(name, DMGL_PARAMS);
    if (!plain)
        plain = cplus_demangle_v3(name,
                                  DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT);
    if (!plain)
        return name;
    free(name);
    return plain;
}
