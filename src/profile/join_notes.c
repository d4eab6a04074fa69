#include "profile/join_notes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "profile/weight.h"

enum {
    MOST_NOTES = 64
};

#define REPEATED " (in one part; others have the like)"

char *gaps_text(const struct profile *profile)
{
    return must_format(
        "%s of the %s is missing, in %zu gap%s, and stays empty",
        microseconds_text((double)(profile->meta.duration - profile_recorded_time(profile))).text,
        microseconds_text((double)profile->meta.duration).text, profile->gap_count,
        text_plural(profile->gap_count));
}

void note_gaps(struct profile *profile)
{
    if (!profile->gap_count)
        return;
    char *text = gaps_text(profile);
    profile_add_note(profile, NOTE_CAUTION, text);
    free(text);
}

void drop_note_on_gaps(struct profile *profile, const struct profile *input)
{
    char *text = gaps_text(input);
    size_t kept = 0;
    for (size_t i = 0; i < profile->note_count; i++)
        if (strcmp(profile_text(profile, profile->notes[i].text), text) != 0)
            profile->notes[kept++] = profile->notes[i];
    profile->note_count = kept;
    free(text);
}

static size_t length_unmarked(const char *text)
{
    const char *mark = strstr(text, REPEATED);
    return mark ? (size_t)(mark - text) : strlen(text);
}

/* A hash of the words, without the figures. */
static uint64_t wording(const char *text)
{
    uint64_t hash = 0;
    for (size_t i = 0, length = length_unmarked(text); i < length; i++)
        if (isalpha((unsigned char)text[i]))
            hash = hash_mix(hash, (unsigned char)text[i]);
    return hash;
}

static void replace_note(struct profile *joined, struct note *note, const char *text)
{
    if (strcmp(profile_text(joined, note->text), text) == 0)
        return;
    char *marked = must_format("%.*s" REPEATED, (int)length_unmarked(text), text);
    note->text = profile_intern(joined, marked);
    free(marked);
}

void join_notes(struct int_map *places, struct profile_copy *copy)
{
    const struct profile *part = copy->from;
    struct profile *joined = copy->to;
    char *on_gaps = gaps_text(part);
    /* Like notes within one part are about different things. */
    struct int_map repeats = {0};
    for (size_t i = 0; i < part->note_count; i++) {
        const char *text = profile_text(part, part->notes[i].text);
        if (strcmp(text, on_gaps) == 0)
            continue;
        uint64_t key = wording(text);
        key += (*int_map_slot(&repeats, key))++;
        const uint64_t *place = int_map_find(places, key);
        size_t count = joined->note_count;
        if (place)
            replace_note(joined, &joined->notes[*place], text);
        else if (count < MOST_NOTES || part->notes[i].kind == NOTE_FAILURE)
            profile_add_note(joined, part->notes[i].kind, text);
        if (joined->note_count > count)
            *int_map_slot(places, key) = count;
    }
    int_map_free(&repeats);
    free(on_gaps);
}
