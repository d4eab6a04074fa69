#include "symbols/dwarf/dwarf_name.h"

#include <dwarf.h>

#include "base/mangling.h"
#include "base/text.h"
#include "symbols/elf/demangle.h"

enum {
    MODIFIER_LIMIT = 32,
    PARAMETER_LIMIT = 64,
};

/* A type with its typedefs resolved. */
struct type {
    Dwarf_Die base;
    bool is_void;
    const char *modifiers[MODIFIER_LIMIT]; /* outermost first */
    size_t modifier_count;
};

struct parameters {
    Dwarf_Die entries[PARAMETER_LIMIT];
    size_t count;
    bool variadic, on_const_object;
};

static const char *modifier_of(int tag)
{
    static const char *const modifiers[] = {
        [DW_TAG_pointer_type] = "*",
        [DW_TAG_reference_type] = "&",
        [DW_TAG_rvalue_reference_type] = "&&",
        [DW_TAG_const_type] = " const",
        [DW_TAG_volatile_type] = " volatile",
        [DW_TAG_array_type] = " []",
        [DW_TAG_typedef] = "",
        [DW_TAG_restrict_type] = "",
    };
    return (size_t)tag < COUNT_OF(modifiers) ? modifiers[tag] : NULL;
}

static struct type type_of(Dwarf_Die *owner)
{
    struct type type = {.base = *owner};
    bool after_typedef = false;
    for (int step = 0; step < MODIFIER_LIMIT; step++) {
        Dwarf_Die next;
        type.is_void = !follow_reference(&type.base, DW_AT_type, &next);
        if (type.is_void)
            break;
        const char *modifier = modifier_of(dwarf_tag(&next));
        /* In `typedef struct {...} name`, the typedef gives the type its name. */
        if (!modifier && after_typedef && !dwarf_hasattr(&next, DW_AT_name) &&
            dwarf_tag(&next) != DW_TAG_subroutine_type)
            break;
        type.base = next;
        if (!modifier)
            break;
        after_typedef = dwarf_tag(&next) == DW_TAG_typedef;
        /* A parameter's own `const` is no part of its function's type. */
        bool own_qualifier = !type.modifier_count && *modifier == ' ';
        if (*modifier && !own_qualifier)
            type.modifiers[type.modifier_count++] = modifier;
    }
    return type;
}

static void append_modifiers(const struct type *type, struct buffer *out)
{
    for (size_t i = type->modifier_count; i-- > 0;)
        buffer_append_text(out, type->modifiers[i]);
}

static void append_base(struct scopes *scopes, struct type *type, struct buffer *out)
{
    if (type->is_void)
        buffer_append_text(out, "void");
    else
        scopes_append_name(scopes, &type->base, out);
}

static void append_plain_type(struct scopes *scopes, struct type type, struct buffer *out)
{
    Dwarf_Die owner;
    if (!type.is_void && dwarf_tag(&type.base) == DW_TAG_ptr_to_member_type &&
        follow_reference(&type.base, DW_AT_containing_type, &owner)) {
        struct type member = type_of(&type.base);
        append_base(scopes, &member, out);
        append_modifiers(&member, out);
        buffer_append_char(out, ' ');
        scopes_append_name(scopes, &owner, out);
        buffer_append_text(out, "::*");
    } else {
        append_base(scopes, &type, out);
    }
    append_modifiers(&type, out);
}

static void add_parameter(Dwarf_Die *entry, struct parameters *list)
{
    if (dwarf_tag(entry) != DW_TAG_formal_parameter || list->count == PARAMETER_LIMIT)
        return;
    Dwarf_Die declared = declaration_of(entry).entry;
    if (!dwarf_hasattr(&declared, DW_AT_artificial)) {
        list->entries[list->count++] = declared;
        return;
    }
    struct type self = type_of(&declared);
    if (self.modifier_count > 1 && text_ends_with(self.modifiers[1], "const"))
        list->on_const_object = true;
}

static void list_parameters(Dwarf_Die *function, struct parameters *list)
{
    *list = (struct parameters){0};
    Dwarf_Die child, packed;
    for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child)) {
        add_parameter(&child, list);
        list->variadic |= dwarf_tag(&child) == DW_TAG_unspecified_parameters;
        if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
            for (int last = dwarf_child(&child, &packed); !last;
                 last = dwarf_siblingof(&packed, &packed))
                add_parameter(&packed, list);
    }
}

typedef void type_writer(struct scopes *scopes, struct type type, struct buffer *out);

static void append_parameters(struct scopes *scopes, Dwarf_Die *function, type_writer *write,
                              struct buffer *out)
{
    struct parameters list;
    list_parameters(function, &list);
    buffer_append_char(out, '(');
    for (size_t i = 0; i < list.count; i++) {
        buffer_append_text(out, i ? ", " : "");
        write(scopes, type_of(&list.entries[i]), out);
    }
    if (list.variadic)
        buffer_append_text(out, list.count ? ", ..." : "...");
    buffer_append_text(out, list.on_const_object ? ") const" : ")");
}

/* Spells out a pointer to a function too, one level deep. */
static void append_type(struct scopes *scopes, struct type type, struct buffer *out)
{
    if (type.is_void || dwarf_tag(&type.base) != DW_TAG_subroutine_type) {
        append_plain_type(scopes, type, out);
        return;
    }
    append_plain_type(scopes, type_of(&type.base), out);
    buffer_append_text(out, " (");
    append_modifiers(&type, out);
    buffer_append_char(out, ')');
    append_parameters(scopes, &type.base, append_plain_type, out);
}

/* Link-time optimisation mixes languages in a unit, and dwz's shared units state none. */
static bool is_cplusplus(Dwarf_Die *entry, Dwarf_Die *unit)
{
    Dwarf_Die home;
    int language = dwarf_diecu(entry, &home, NULL, NULL) ? dwarf_srclang(&home) : -1;
    if (language <= 0)
        language = dwarf_srclang(unit);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

char *dwarf_name_function(struct scopes *scopes, Dwarf_Die *unit, Dwarf_Die *function)
{
    struct declaration declared = declaration_of(function);
    if (declared.linkage_name && is_mangled(declared.linkage_name))
        return demangle(declared.linkage_name);
    if (!declared.name)
        return NULL;
    if (declared.linkage_name || !is_cplusplus(&declared.entry, unit))
        return must_strdup(declared.name);

    /* gcc gives no linkage name to what is local to a file, nor to what is extern "C". */
    struct buffer name = {0};
    bool scoped = scopes_append_name(scopes, function, &name);
    if (scoped || !dwarf_hasattr(&declared.entry, DW_AT_external) ||
        text_ends_with(declared.name, ">"))
        append_parameters(scopes, &declared.definition, append_type, &name);
    return buffer_take(&name);
}
