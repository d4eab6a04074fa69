/* Names that the tool which printed them left mangled. */
#ifndef WALLPROF_FORMAT_TEXT_MANGLED_H
#define WALLPROF_FORMAT_TEXT_MANGLED_H

#include "profile/profile.h"

/* The C++ or Rust name for `name`; or `name` itself, if it is not mangled or would grow absurdly.
 * `known` remembers the answers; it starts as {0}, and the caller frees it. */
string_id mangled_undo(struct profile *profile, struct int_map *known, string_id name);

#endif
