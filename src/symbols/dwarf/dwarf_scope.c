#include "symbols/dwarf/dwarf_scope.h"

#include <ctype.h>
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "symbols/elf/demangle.h"

/* Damaged DWARF can have cycles. */
enum {
    CHAIN_LIMIT = 16,
    DEPTH_LIMIT = 64,
};

struct child_list {
    Dwarf_Die *children;
    size_t count, capacity;
};

void scopes_free(struct scopes *scopes)
{
    for (size_t i = 0; i < scopes->child_lists.count; i++) {
        struct child_list *list =
            (struct child_list *)(uintptr_t)scopes->child_lists.entries[i].value;
        free(list->children);
        free(list);
    }
    int_map_free(&scopes->child_lists);
}

static const struct child_list *children_of(struct scopes *scopes, Dwarf_Die *scope)
{
    uint64_t *known = int_map_slot(&scopes->child_lists, (uintptr_t)scope->addr);
    if (!*known) {
        struct child_list *list = must_calloc(1, sizeof *list);
        Dwarf_Die child;
        for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child))
            ARRAY_PUSH(list->children, list->count, list->capacity, child);
        *known = (uintptr_t)list;
    }
    return (const struct child_list *)(uintptr_t)*known;
}

/* The child that is the entry or has it below, or NULL. */
static Dwarf_Die *child_toward(const struct child_list *list, const Dwarf_Die *entry)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)list->children[middle].addr <= (uintptr_t)entry->addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &list->children[low - 1] : NULL;
}

/* The nearest scope that is not a lexical block. False at the top of the unit. */
static bool find_scope(struct scopes *scopes, Dwarf_Die *entry, Dwarf_Die *scope)
{
    Dwarf_Die unit;
    bool found = false;
    Dwarf_Die *at = dwarf_diecu(entry, &unit, NULL, NULL);
    while (at && (at = child_toward(children_of(scopes, at), entry)) && at->addr != entry->addr) {
        if (dwarf_tag(at) != DW_TAG_lexical_block) {
            *scope = *at;
            found = true;
        }
    }
    return found && at;
}

bool follow_reference(Dwarf_Die *from, unsigned attribute, Dwarf_Die *to)
{
    Dwarf_Attribute reference;
    return dwarf_attr(from, attribute, &reference) && dwarf_formref_die(&reference, to);
}

const char *attribute_text(Dwarf_Die *entry, unsigned attribute)
{
    Dwarf_Attribute text;
    return dwarf_formstring(dwarf_attr(entry, attribute, &text));
}

Dwarf_Word attribute_number(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : 0;
}

struct declaration declaration_of(Dwarf_Die *entry)
{
    struct declaration found = {.entry = *entry, .definition = *entry};
    Dwarf_Die *at = &found.entry;
    for (int step = 0; step < CHAIN_LIMIT; step++) {
        if (!found.name)
            found.name = attribute_text(at, DW_AT_name);
        if (!found.linkage_name)
            found.linkage_name = attribute_text(at, DW_AT_linkage_name);
        if (!found.linkage_name)
            found.linkage_name = attribute_text(at, DW_AT_MIPS_linkage_name);
        if (!dwarf_hasattr(at, DW_AT_declaration))
            found.definition = *at;
        Dwarf_Die next;
        if (!follow_reference(at, DW_AT_abstract_origin, &next) &&
            !follow_reference(at, DW_AT_specification, &next) &&
            !follow_reference(at, DW_AT_signature, &next))
            break;
        *at = next;
    }
    return found;
}

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* gcc and the demangler spell the integer types differently. */
static void append_respelled(struct buffer *out, const char *name)
{
    static const char *const spellings[][2] = {
        {"long long unsigned int", "unsigned long long"}, {"long long int", "long long"},
        {"long unsigned int", "unsigned long"},           {"long int", "long"},
        {"short unsigned int", "unsigned short"},         {"short int", "short"},
        {"__int128 unsigned", "unsigned __int128"},
    };
    for (const char *at = name; *at;) {
        size_t i = at > name && is_word_byte(at[-1]) ? COUNT_OF(spellings) : 0;
        while (i < COUNT_OF(spellings) && !(text_starts_with(at, spellings[i][0]) &&
                                            !is_word_byte(at[strlen(spellings[i][0])])))
            i++;
        if (i < COUNT_OF(spellings)) {
            buffer_append_text(out, spellings[i][1]);
            at += strlen(spellings[i][0]);
        } else {
            buffer_append_char(out, *at++);
        }
    }
}

static bool is_lambda(struct scopes *scopes, Dwarf_Die *type)
{
    const struct child_list *members = children_of(scopes, type);
    for (size_t i = 0; i < members->count; i++) {
        const char *name = attribute_text(&members->children[i], DW_AT_name);
        if (name && text_starts_with(name, "operator()"))
            return true;
    }
    return false;
}

/* Its line keeps it apart from the other lambdas of its function. */
static void append_lambda(struct scopes *scopes, Dwarf_Die *type, struct buffer *out)
{
    const struct child_list *members = children_of(scopes, type);
    Dwarf_Word line = attribute_number(type, DW_AT_decl_line);
    for (size_t i = 0; i < members->count && !line; i++)
        line = attribute_number(&members->children[i], DW_AT_decl_line);
    if (line)
        buffer_printf(out, "{lambda:%lu}", (unsigned long)line);
    else
        buffer_append_text(out, "{lambda}");
}

static void append_own_name(struct scopes *scopes, struct declaration *declared, struct buffer *out)
{
    if (declared->name)
        append_respelled(out, declared->name);
    else if (dwarf_tag(&declared->entry) == DW_TAG_namespace)
        buffer_append_text(out, "(anonymous namespace)");
    else if (is_lambda(scopes, &declared->entry))
        append_lambda(scopes, &declared->entry, out);
    else
        buffer_append_text(out, "{unnamed type}");
}

bool scopes_append_name(struct scopes *scopes, Dwarf_Die *entry, struct buffer *out)
{
    struct declaration chain[DEPTH_LIMIT];
    size_t depth = 0;
    Dwarf_Die scope = *entry;
    const char *outermost = NULL; /* a function whose linkage name says all the rest */
    do {
        chain[depth] = declaration_of(&scope);
        if (depth > 0 && dwarf_tag(&scope) == DW_TAG_subprogram &&
            (outermost = chain[depth].linkage_name))
            break;
    } while (++depth < DEPTH_LIMIT && find_scope(scopes, &chain[depth - 1].entry, &scope));

    if (outermost) {
        char *name = demangle(outermost);
        buffer_printf(out, "%s::", name);
        free(name);
    }
    for (size_t i = depth; i-- > 0;) {
        append_own_name(scopes, &chain[i], out);
        buffer_append_text(out, i ? "::" : "");
    }
    return outermost || depth > 1;
}
