#include "profile/view/words.h"

#include <ctype.h>
#include <string.h>

enum {
    LONGEST_WORD = 40,
    PREFIX_LETTERS = 2
};

static bool is_upper(char letter)
{
    return letter >= 'A' && letter <= 'Z';
}

static bool is_lower(char letter)
{
    return letter >= 'a' && letter <= 'z';
}

/* Moves `*at` to the next word, and returns its length; 0 at the end. */
static size_t next_word(const char **at)
{
    while (**at && !is_upper(**at) && !is_lower(**at))
        ++*at;
    size_t length = 0;
    while (is_upper((*at)[length]))
        length++;
    /* The last of several capitals begins the next word. */
    if (length > 1)
        return length - is_lower((*at)[length]);
    while (is_lower((*at)[length]))
        length++;
    return length;
}

static bool is_listed(const char *word, size_t length, const char *vocabulary)
{
    char spaced[LONGEST_WORD + 3] = " ";
    if (!length || length > LONGEST_WORD || memchr(word, ' ', length))
        return false;
    for (size_t i = 0; i < length; i++)
        spaced[i + 1] = (char)tolower((unsigned char)word[i]);
    spaced[length + 1] = ' ';
    return strstr(vocabulary, spaced) != NULL;
}

bool name_has_word(const char *name, const char *vocabulary)
{
    for (size_t length; (length = next_word(&name)); name += length)
        if (is_listed(name, length, vocabulary))
            return true;
    return false;
}

bool name_has_only_words(const char *name, const char *vocabulary)
{
    bool found = false;
    for (size_t length; (length = next_word(&name)); name += length) {
        bool listed = is_listed(name, length, vocabulary);
        if (!listed && length > PREFIX_LETTERS)
            return false;
        found |= listed;
    }
    return found;
}

bool name_is_one_of(const char *name, const char *vocabulary)
{
    return is_listed(name, strlen(name), vocabulary);
}
