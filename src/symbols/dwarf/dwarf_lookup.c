#include "symbols/dwarf/dwarf_lookup.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/mangling.h"
#include "symbols/dwarf/dwarf_name.h"
#include "symbols/elf/demangle.h"

/* What the current unit has for a location. */
struct match {
    bool in_unit, in_function;
    Dwarf_Die function;
};

struct lookup {
    const struct symtab *symbols;
    uint64_t lowest_code;
    struct location *locations;
    struct match *matches; /* parallel to `locations` */
    size_t count;

    struct dwarf_file *file;
    Dwarf_Die unit;
    size_t *members; /* the locations in the unit */
    size_t member_count, member_capacity, unmatched;
    struct scopes scopes;
    struct int_map copies; /* from an inlined function's entry to the address of a real copy */
};

/* A walk over the locations in an entry's address ranges. Starts as {0}. */
struct coverage {
    ptrdiff_t range;
    Dwarf_Addr base, start, end;
    size_t next;
};

static bool next_covered(const struct lookup *lookup, Dwarf_Die *entry, struct coverage *walk,
                         size_t *index)
{
    while (walk->next >= lookup->count || lookup->locations[walk->next].address >= walk->end) {
        walk->range = dwarf_ranges(entry, walk->range, &walk->base, &walk->start, &walk->end);
        if (walk->range <= 0)
            return false;
        /* Code that the linker dropped keeps its ranges, moved to about 0. */
        walk->next = walk->start < lookup->lowest_code
                         ? lookup->count
                         : locations_from(lookup->locations, lookup->count, walk->start);
    }
    *index = walk->next++;
    return true;
}

static void match_function(struct lookup *lookup, Dwarf_Die *function)
{
    if (!dwarf_hasattr(function, DW_AT_low_pc) && !dwarf_hasattr(function, DW_AT_ranges))
        return;
    struct coverage walk = {0};
    for (size_t i; next_covered(lookup, function, &walk, &i);) {
        struct match *match = &lookup->matches[i];
        if (match->in_unit && !match->in_function) {
            match->in_function = true;
            match->function = *function;
            lookup->unmatched--;
        }
    }
    Dwarf_Die origin;
    if (walk.start >= lookup->lowest_code &&
        follow_reference(function, DW_AT_abstract_origin, &origin))
        *int_map_slot(&lookup->copies, (uintptr_t)origin.addr) = walk.start;
}

/* Nearly all functions stand directly in the unit or in a namespace, and nearly all entries do
 * not. A `thorough` search also finds nested functions and those of local classes. */
static void match_functions(struct lookup *lookup, bool thorough)
{
    Dwarf_Die *pending = NULL, entry;
    size_t count = 0, capacity = 0;
    ARRAY_PUSH(pending, count, capacity, lookup->unit);
    while (count && (lookup->unmatched || !thorough)) {
        Dwarf_Die scope = pending[--count];
        for (int end = dwarf_child(&scope, &entry); !end; end = dwarf_siblingof(&entry, &entry)) {
            int tag = dwarf_tag(&entry);
            if (tag == DW_TAG_subprogram)
                match_function(lookup, &entry);
            if (dwarf_haschildren(&entry) > 0 &&
                (thorough || tag == DW_TAG_namespace || tag == DW_TAG_module))
                ARRAY_PUSH(pending, count, capacity, entry);
        }
    }
    free(pending);
}

/* Replaces `scope` with the outermost inlined call in it that holds the address. */
static bool enter_inlined_call(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die entry;
    for (int end = dwarf_child(scope, &entry); !end;) {
        int tag = dwarf_tag(&entry);
        bool is_block =
            tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
        if ((!is_block && tag != DW_TAG_inlined_subroutine) || dwarf_haspc(&entry, address) <= 0) {
            end = dwarf_siblingof(&entry, &entry);
            continue;
        }
        *scope = entry;
        if (!is_block)
            return true;
        end = dwarf_child(scope, &entry);
    }
    return false;
}

/* A function that has no linkage name, or has aliases, may have a real copy with a symbol. The
 * linker can fold equal functions into one, so the two names must resemble each other. */
static char *name_of_copy(struct lookup *lookup, Dwarf_Die *call)
{
    Dwarf_Die origin;
    if (!follow_reference(call, DW_AT_abstract_origin, &origin))
        return NULL;
    const uint64_t *address = int_map_find(&lookup->copies, (uintptr_t)origin.addr);
    const struct symbol *symbol = address ? symtab_find(lookup->symbols, *address) : NULL;
    if (!symbol)
        return NULL;
    struct declaration declared = declaration_of(call);
    if (!declared.name || (declared.linkage_name && is_mangled(declared.linkage_name)))
        return NULL;
    char *name = demangle(symbol->name);
    if (strstr(name, declared.name) || strstr(declared.name, name))
        return name;
    free(name);
    return NULL;
}

/* gcc splits a function, and then often inlines the part where it came from. It records that as a
 * call from the function's own heading. */
static bool is_rejoined_part(Dwarf_Die *caller, Dwarf_Die *call)
{
    struct declaration outer = declaration_of(caller);
    struct declaration inner = declaration_of(call);
    if (outer.entry.addr != inner.entry.addr)
        return false;
    Dwarf_Word line = attribute_number(call, DW_AT_call_line),
               column = attribute_number(call, DW_AT_call_column);
    Dwarf_Word own_line = attribute_number(&inner.definition, DW_AT_decl_line);
    Dwarf_Word own_column = attribute_number(&inner.definition, DW_AT_decl_column);
    return !line ||
           (line == (own_line ? own_line : attribute_number(&inner.entry, DW_AT_decl_line)) &&
            (!own_column || column == own_column));
}

static void set_source(struct location *location, const char *file, Dwarf_Word line)
{
    struct call *innermost = &location->calls[location->call_count - 1];
    innermost->file = file && line ? must_strdup(file) : NULL;
    innermost->line = file ? (uint32_t)line : 0;
}

static void set_call_site(struct lookup *lookup, struct location *location, Dwarf_Die *call)
{
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(&lookup->unit, &files, NULL) == 0)
        set_source(location,
                   dwarf_filesrc(files, attribute_number(call, DW_AT_call_file), NULL, NULL),
                   attribute_number(call, DW_AT_call_line));
}

/* Returns false if it stops at a call that has no name. */
static bool add_inlined_calls(struct lookup *lookup, struct location *location, Dwarf_Die caller)
{
    for (Dwarf_Die call = caller; enter_inlined_call(&call, location->address); caller = call) {
        if (is_rejoined_part(&caller, &call))
            continue;
        set_call_site(lookup, location, &call);
        char *name = name_of_copy(lookup, &call);
        if (!name && !(name = dwarf_name_function(&lookup->scopes, &lookup->unit, &call)))
            return false;
        ARRAY_PUSH(location->calls, location->call_count, location->call_capacity,
                   (struct call){.name = name});
    }
    return true;
}

static void describe(struct lookup *lookup, struct location *location, struct match *match)
{
    Dwarf_Line *row = dwarf_getsrc_die(&lookup->unit, location->address);
    if (!row && !match->in_function)
        return;
    location_function(location);
    if (match->in_function) {
        if (!symtab_find(lookup->symbols, location->address))
            location_set_name(
                location, dwarf_name_function(&lookup->scopes, &lookup->unit, &match->function));
        if (!add_inlined_calls(lookup, location, match->function))
            return;
    }
    int line;
    if (row && dwarf_lineno(row, &line) == 0 && line > 0)
        set_source(location, dwarf_linesrc(row, NULL, NULL), (Dwarf_Word)line);
}

/* It reads the unit's own ranges, since clang and rustc may write no .debug_aranges. Returns the
 * number of locations that it described. */
static size_t search_unit(struct lookup *lookup)
{
    lookup->member_count = 0;
    struct coverage walk = {0};
    for (size_t i; next_covered(lookup, &lookup->unit, &walk, &i);) {
        if (!lookup->locations[i].call_count && !lookup->matches[i].in_unit) {
            lookup->matches[i].in_unit = true;
            ARRAY_PUSH(lookup->members, lookup->member_count, lookup->member_capacity, i);
        }
    }
    if (!lookup->member_count || !dwarf_file_enter_unit(lookup->file, &lookup->unit))
        return 0;

    lookup->unmatched = lookup->member_count;
    match_functions(lookup, false);
    match_functions(lookup, true);
    size_t described = 0;
    for (size_t m = 0; m < lookup->member_count; m++) {
        size_t i = lookup->members[m];
        describe(lookup, &lookup->locations[i], &lookup->matches[i]);
        described += lookup->locations[i].call_count > 0;
        lookup->matches[i] = (struct match){0};
    }
    scopes_free(&lookup->scopes);
    int_map_free(&lookup->copies);
    return described;
}

static uint64_t lowest_code_address(Elf *elf)
{
    uint64_t lowest = UINT64_MAX;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);)
        if (header.sh_flags & SHF_EXECINSTR && header.sh_addr < lowest)
            lowest = header.sh_addr;
    return lowest == UINT64_MAX ? 1 : lowest;
}

enum dwarf_status dwarf_lookup(const struct dwarf_sources *sources, const struct symtab *symbols,
                               struct location *locations, size_t count)
{
    struct lookup lookup = {
        .symbols = symbols,
        .lowest_code = lowest_code_address(sources->elf),
        .locations = locations,
        .matches = must_calloc(count, sizeof *lookup.matches),
        .count = count,
        .file = dwarf_file_open(sources),
    };
    for (size_t left = count; left && dwarf_file_next_unit(lookup.file, &lookup.unit);)
        left -= search_unit(&lookup);
    free(lookup.matches);
    free(lookup.members);
    return dwarf_file_close(lookup.file);
}
