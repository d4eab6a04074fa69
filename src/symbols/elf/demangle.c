#include "symbols/elf/demangle.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/mangling.h"
#include "base/text.h"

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

char *demangle(const char *symbol)
{
    char *name = must_strdup(symbol);
    drop_version(name);
    drop_clone_suffixes(name);
    char *plain = mangling_demangle(name, SYMBOL_FROM_PROGRAM);
    if (!plain)
        return name;
    free(name);
    return plain;
}
