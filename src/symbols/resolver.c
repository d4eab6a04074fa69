#include "symbols/resolver.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/outfile.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/dwarf_file.h"
#include "symbols/dwarf_lookup.h"
#include "symbols/extents.h"
#include "symbols/go_table.h"
#include "symbols/minidebug.h"
#include "symbols/place_reader.h"
#include "symbols/stubs.h"

enum {
    SLOW_DWARF_SIZE = 64 << 20, /* takes about a second */
    UNSIZED_LIMIT = 4096,       /* the most that a function of unknown size is taken to span */
};

struct resolver {
    struct resolver_setup setup;
    bool loaded, announced, unfinished;
    const char *trouble;
    char *dwarf_trouble; /* takes the place of `trouble` */

    Elf *binary; /* the image's, or the debug file if there is no image */
    struct debug_file debug;
    Elf *minidebug;
    struct symtab symbols;
    bool has_all_symbols; /* the local ones too */
    struct extents extents;
    bool extents_read;
};

struct resolver *resolver_open(const struct resolver_setup *setup)
{
    struct resolver *resolver = must_calloc(1, sizeof *resolver);
    resolver->setup = *setup;
    return resolver;
}

static void unload(struct resolver *resolver)
{
    symtab_free(&resolver->symbols);
    free(resolver->extents.items);
    free(resolver->dwarf_trouble);
    elf_file_close(resolver->minidebug);
    debug_file_close(&resolver->debug);
    *resolver = (struct resolver){.setup = resolver->setup};
}

void resolver_close(struct resolver *resolver)
{
    if (resolver)
        unload(resolver);
    free(resolver);
}

const char *resolver_trouble(const struct resolver *resolver)
{
    return resolver->dwarf_trouble ? resolver->dwarf_trouble : resolver->trouble;
}

bool resolver_is_unfinished(const struct resolver *resolver)
{
    return resolver->unfinished;
}

static void load_symbols(struct resolver *resolver)
{
    symtab_add(&resolver->symbols, resolver->binary);
    if (resolver->debug.elf != resolver->binary)
        symtab_add(&resolver->symbols, resolver->debug.elf);
    resolver->has_all_symbols = elf_file_section(resolver->binary, ".symtab", NULL) ||
                                elf_file_section(resolver->debug.elf, ".symtab", NULL);
    if (!resolver->has_all_symbols) {
        resolver->minidebug = minidebug_open(resolver->binary);
        symtab_add(&resolver->symbols, resolver->minidebug);
        go_table_add(&resolver->symbols, resolver->binary);
    }
    symtab_sort(&resolver->symbols);
}

static void load(struct resolver *resolver)
{
    const struct resolver_setup *setup = &resolver->setup;
    const struct image *image = setup->image;
    bool overwritten = image && !image_is_intact(image);
    if (overwritten && resolver->binary == image->elf)
        unload(resolver);
    if (resolver->loaded)
        return;
    resolver->loaded = true;

    Elf *own = image && !overwritten ? image->elf : NULL;
    bool whole = own && !image->from_memory;
    if (!dwarf_file_size(own))
        resolver->debug =
            debug_finder_find(setup->finder, setup->path, setup->build_id, whole ? own : NULL);
    resolver->binary = own ? own : resolver->debug.elf;
    load_symbols(resolver);

    if (resolver->has_all_symbols || !image)
        return;
    if (overwritten)
        resolver->trouble = "was overwritten during the recording, so its functions are not named";
    else if (image->from_memory && image->inode)
        resolver->trouble = "is deleted or unreadable, so only its exported functions are named";
}

struct dwarf_job {
    Elf *elf, *shared;
    const struct symtab *symbols;
};

/* Runs in a child process, and returns the trouble. */
static const char *look_up(void *context, struct place *places, size_t count)
{
    const struct dwarf_job *job = context;
    if (!dwarf_lookup(job->elf, job->shared, job->symbols, places, count))
        return "has debug info that cannot be read, so it has no lines or inlined calls";
    return NULL;
}

static void read_dwarf(struct resolver *resolver, struct place *places, size_t count)
{
    const struct resolver_setup *setup = &resolver->setup;
    bool separate = resolver->debug.elf;
    Elf *elf = separate ? resolver->debug.elf : resolver->binary;
    uint64_t size = dwarf_file_size(elf);
    if (!size)
        return;
    if (size > SLOW_DWARF_SIZE && !setup->quiet && !resolver->announced)
        message("reading the debug info of %s (%s)", path_leaf(setup->path), text_size(size).text);
    resolver->announced = true;

    struct debug_file shared =
        debug_finder_find_shared(setup->finder, elf, separate ? resolver->debug.path : setup->path);
    if (!shared.elf && elf_file_section(elf, ".gnu_debugaltlink", NULL))
        resolver->trouble = "lacks the dwz file of its debug info, so inlined calls may be missing";
    struct error error;
    struct dwarf_job job = {elf, shared.elf, &resolver->symbols};
    free(resolver->dwarf_trouble);
    if (!place_reader_run(look_up, &job, places, count, &resolver->dwarf_trouble, &error)) {
        message("the debug info of %s was not read, so it has no lines or inlined calls: %s",
                path_leaf(setup->path), error.cause);
        resolver->unfinished = true;
    }
    debug_file_close(&shared);
}

static const struct extent *extent_before(struct resolver *resolver, uint64_t address)
{
    if (!resolver->extents_read)
        resolver->extents = extents_read(resolver->binary);
    resolver->extents_read = true;
    return extents_before(&resolver->extents, address);
}

/* Assembly code often has symbols without a size. Such a function is as long as its unwind entry
 * says. Without one it runs up to the next function, if all of those are known. */
static const struct symbol *find_unsized(struct resolver *resolver, uint64_t address)
{
    const struct symbol *symbol = symtab_before(&resolver->symbols, address);
    if (!symbol || symbol->size)
        return NULL;
    const struct extent *extent = extent_before(resolver, address);
    if (extent && address - extent->start < extent->size)
        return symbol->start >= extent->start ? symbol : NULL;
    bool runs_on = resolver->has_all_symbols && address - symbol->start < UNSIZED_LIMIT &&
                   (!extent || extent->start + extent->size <= symbol->start) &&
                   elf_file_same_section(resolver->binary, symbol->start, address);
    return runs_on ? symbol : NULL;
}

static bool is_signal_return(const char *name)
{
    static const char *const names[] = {
        "__restore_rt",
        "__restore",
        "__kernel_rt_sigreturn",
        "__kernel_sigreturn",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static void name_by_symbol(struct place *place, const char *symbol)
{
    place->split_part = strstr(symbol, ".part.");
    if (!is_signal_return(symbol)) {
        place_set_name(place, demangle(symbol));
        return;
    }
    place_free(place);
    place_set_name(place, must_strdup(SIGNAL_FRAME_NAME));
}

static void name_by_address(struct resolver *resolver, struct place *place)
{
    const struct extent *extent = extent_before(resolver, place->address);
    if (extent && place->address - extent->start >= extent->size)
        extent = NULL;
    if (extent && extent->signal_frame) {
        place_set_name(place, must_strdup(SIGNAL_FRAME_NAME));
        return;
    }
    place->unnamed = true;
    place_set_name(place, must_format("%s+0x%" PRIx64, path_leaf(resolver->setup.path),
                                      extent ? extent->start : place->address));
}

static void name_function(struct resolver *resolver, struct place *place)
{
    if (place_function(place)->name)
        return;
    const struct symbol *symbol = symtab_find(&resolver->symbols, place->address);
    const char *callee =
        symbol ? NULL : stub_plt_target(resolver->binary, &resolver->symbols, place->address);
    if (callee) {
        char *name = demangle(callee);
        place_set_name(place, must_format("%s@plt", name));
        free(name);
    } else if (stub_is_signal_return(resolver->binary, place->address)) {
        place_free(place);
        place_set_name(place, must_strdup(SIGNAL_FRAME_NAME));
    } else if (symbol || (symbol = find_unsized(resolver, place->address))) {
        name_by_symbol(place, symbol->name);
    } else {
        name_by_address(resolver, place);
    }
}

void resolver_describe(struct resolver *resolver, struct place *places, size_t count)
{
    if (!count)
        return;
    load(resolver);
    if (!resolver->setup.symbols_only)
        read_dwarf(resolver, places, count);
    for (size_t i = 0; i < count; i++)
        name_function(resolver, &places[i]);
}

char *resolver_name_variable(struct resolver *resolver, uint64_t address)
{
    load(resolver);
    struct symbol variable;
    if (!symtab_scan_variable(resolver->binary, address, &variable) &&
        !symtab_scan_variable(resolver->debug.elf, address, &variable) &&
        !symtab_scan_variable(resolver->minidebug, address, &variable))
        return NULL;
    char *name = demangle(variable.name);
    if (address == variable.start)
        return name;
    char *within = must_format("%s+0x%" PRIx64, name, address - variable.start);
    free(name);
    return within;
}
