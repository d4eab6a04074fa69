/* The words of a function's name: "LWLockAcquire" has "lw", "lock" and "acquire". */
#ifndef WALLPROF_PROFILE_VIEW_WORDS_H
#define WALLPROF_PROFILE_VIEW_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* A vocabulary is words in lower case, with a space before and after each. */

bool name_has_word(const char *name, const char *vocabulary);
/* Whether it has such a word, and no other but prefixes of two letters, such as "pg". */
bool name_has_only_words(const char *name, const char *vocabulary);
/* Whether the name as a whole is one of the words. */
bool name_is_one_of(const char *name, const char *vocabulary);

#endif
