/* The notes of a join. Each part may repeat a note with other figures, and one of those is enough.
 */
#ifndef WALLPROF_PROFILE_JOIN_NOTES_H
#define WALLPROF_PROFILE_JOIN_NOTES_H

#include "profile/copy.h"

/* Copies the next part's notes, except that on its gaps. `places` starts as {0}, and serves all
 * parts; the caller frees it. */
void join_notes(struct int_map *places, struct profile_copy *copy);

/* A sentence on the profile's gaps. The caller frees it. */
NEVER_NULL char *gaps_text(const struct profile *profile);
/* Adds that as a note, if it has any. */
void note_gaps(struct profile *profile);
/* Removes the note on the gaps of `input` from a profile that has copied it. */
void drop_note_on_gaps(struct profile *profile, const struct profile *input);

#endif
