#include "format/text/mangled.h"

#include <stdlib.h>
#include <string.h>

#include "base/mangling.h"

string_id mangled_undo(struct profile *profile, struct int_map *known, string_id name)
{
    const char *symbol = profile_text(profile, name);
    if (!is_mangled(symbol))
        return name;
    uint64_t *answer = int_map_slot(known, name);
    if (*answer)
        return (string_id)*answer;

    /* "@plt" and a symbol's version are no part of the scheme. */
    size_t length = strcspn(symbol, "@");
    char *bare = must_strndup(symbol, length);
    char *plain = mangling_undo(bare, SYMBOL_FROM_TEXT);
    char *whole = plain ? must_format("%s%s", plain, symbol + length) : NULL;
    *answer = whole ? profile_intern(profile, whole) : name;
    free(whole);
    free(plain);
    free(bare);
    return (string_id)*answer;
}
