#include "symbols/resolver.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/outfile.h"
#include "base/text.h"
#include "symbols/dwarf/dwarf_spool.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/go_table.h"
#include "symbols/elf/section_reader.h"
#include "symbols/elf/stubs.h"
#include "symbols/location_reader.h"
#include "symbols/space/image_open.h"

enum {
    SLOW_DWARF_SIZE = 64 << 20, /* takes about a second */
    SLOW_SYMTAB_SIZE = 8 << 20, /* takes about a tenth of that */
    UNSIZED_LIMIT = 4096,       /* the most that a function of unknown size is taken to span */
};

static void unload(struct resolver *resolver)
{
    symtab_free(&resolver->symbols);
    free(resolver->ranges.items);
    resolver->ranges = (struct function_ranges){0};
    elf_file_close(resolver->minidebug);
    debug_file_close(&resolver->debug);
    elf_end(resolver->own);
    debug_file_close(&resolver->shared);
    elf_file_close(resolver->plain);
    elf_file_close(resolver->plain_shared);
    resolver->minidebug = resolver->plain = resolver->plain_shared = NULL;
    resolver->has_prepared = false;
    resolver->warning = NULL;
    resolver->loaded = resolver->announced = resolver->unfinished = false;
}

void resolver_free(struct resolver *resolver)
{
    unload(resolver);
    free(resolver->path);
    free(resolver->build_id);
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

static bool takes_too_long(const struct resolver *resolver, Elf *debug)
{
    GElf_Shdr header;
    return resolver->is_long_lived && resolver->symbols_only &&
           elf_file_section(debug, ".symtab", &header) && header.sh_size > SLOW_SYMTAB_SIZE;
}

/* Where the symbols have been used already, doubt costs only lines. */
static bool is_overwritten(const struct resolver *resolver)
{
    bool is_strict = resolver->is_long_lived && !resolver->symbols_only;
    return !image_is_intact(resolver->image) ||
           (is_strict && image_may_be_overwritten(resolver->image));
}

static void load(struct resolver *resolver)
{
    const struct image *image = resolver->image;
    bool overwritten = image && is_overwritten(resolver);
    if (overwritten && resolver->own)
        unload(resolver);
    if (resolver->loaded)
        return;
    resolver->loaded = true;

    Elf *own = resolver->own = image && !overwritten ? image_new_handle(image) : NULL;
    bool whole = own && !image->from_memory;
    if (!dwarf_file_size(own))
        resolver->debug = debug_finder_find(resolver->finder, resolver->root, resolver->path,
                                            resolver->build_id, whole ? own : NULL);
    if (takes_too_long(resolver, resolver->debug.elf))
        debug_file_close(&resolver->debug);
    resolver->binary = own ? own : resolver->debug.elf;
    load_symbols(resolver);

    if (resolver->has_all_symbols || !image)
        return;
    if (overwritten && resolver->is_long_lived)
        resolver->warning =
            "was overwritten during the recording, so names and lines may be missing";
    else if (overwritten)
        resolver->warning = "was overwritten during the recording, so its functions are not named";
    else if (image->from_memory && image->inode)
        resolver->warning = "is deleted or unreadable, so only its exported functions are named";
}

/* A lack of memory is temporary, so it gets a message and no note in the profile. */
static void take_status(struct resolver *resolver, enum dwarf_status status)
{
    if (status == DWARF_NO_MEMORY) {
        if (!resolver->unfinished)
            message("%s %s", resolver->path, dwarf_status_text(status));
        resolver->unfinished = true;
    } else if (status != DWARF_OK) {
        resolver->warning = dwarf_status_text(status);
    }
}

static void prepare_dwarf(struct resolver *resolver, Elf *elf)
{
    const char *path = resolver->debug.elf ? resolver->debug.path : resolver->path;
    resolver->shared = debug_finder_find_shared(resolver->finder, resolver->root, elf, path);
    if (!resolver->is_long_lived)
        return;
    resolver->plain = dwarf_spool(elf, path_leaf(resolver->path));
    resolver->plain_shared = dwarf_spool(resolver->shared.elf, path_leaf(resolver->path));
    resolver->has_prepared = true;
}

static void read_dwarf(struct resolver *resolver, struct location *locations, size_t count)
{
    Elf *elf = resolver->debug.elf ? resolver->debug.elf : resolver->binary;
    take_status(resolver, resolver->debug.status);
    uint64_t size = dwarf_file_size(elf);
    if (!size)
        return;
    if (size > SLOW_DWARF_SIZE && !resolver->finder->quiet && !resolver->announced)
        message("reading the debug info of %s (%s)", path_leaf(resolver->path),
                text_size(size).text);
    resolver->announced = true;

    if (!resolver->has_prepared)
        prepare_dwarf(resolver, elf);
    int package_fd = debug_finder_find_package(resolver->finder, resolver->root, elf,
                                               resolver->path, resolver->debug.path);
    /* By a path, since the child keeps none of our descriptors. */
    char *package = package_fd < 0 ? NULL : must_format("/proc/%d/fd/%d", getpid(), package_fd);
    struct dwarf_sources sources = {elf, resolver->shared.elf, package, resolver->plain,
                                    resolver->plain_shared};
    struct error error;
    enum dwarf_status status = DWARF_OK;
    if (!location_reader_run(&sources, &resolver->symbols, locations, count,
                             resolver->is_long_lived, &status, &error)) {
        message("the debug info of %s was not read, so it has no lines or inlined calls: %s",
                path_leaf(resolver->path), error.cause);
        resolver->unfinished = true;
        resolver->has_crashed = resolver->is_long_lived;
    }
    take_status(resolver, resolver->shared.status ? resolver->shared.status : status);
    if (package)
        close(package_fd);
    free(package);
    if (!resolver->has_prepared)
        debug_file_close(&resolver->shared);
}

/* Assembly code often has symbols without a size. Such a function is as long as its unwind entry
 * says. Without one it runs up to the next function, if all of those are known. */
static const struct symbol *find_unsized(struct resolver *resolver, uint64_t address)
{
    const struct symbol *symbol = symtab_before(&resolver->symbols, address);
    if (!symbol || symbol->size)
        return NULL;
    const struct function_range *range =
        function_ranges_before(&resolver->ranges, resolver->binary, address);
    if (range && address - range->start < range->size)
        return symbol->start >= range->start ? symbol : NULL;
    bool runs_on = resolver->has_all_symbols && address - symbol->start < UNSIZED_LIMIT &&
                   (!range || range->start + range->size <= symbol->start) &&
                   elf_file_same_section(resolver->binary, symbol->start, address);
    return runs_on ? symbol : NULL;
}

static bool is_signal_return(const char *name)
{
    return strcmp(name, "__restore_rt") == 0 || strcmp(name, "__restore") == 0 ||
           strcmp(name, "__kernel_rt_sigreturn") == 0 || strcmp(name, "__kernel_sigreturn") == 0;
}

static void name_by_address(struct resolver *resolver, struct location *location)
{
    const struct function_range *range =
        function_ranges_before(&resolver->ranges, resolver->binary, location->address);
    if (range && location->address - range->start >= range->size)
        range = NULL;
    if (range && range->signal_frame) {
        location_set_name(location, must_strdup(SIGNAL_FRAME_NAME));
        return;
    }
    location->unnamed = true;
    location_set_name(location, must_format("%s+0x%" PRIx64, path_leaf(resolver->path),
                                            range ? range->start : location->address));
}

static void name_function(struct resolver *resolver, struct location *location)
{
    if (location_function(location)->name)
        return;
    const struct symbol *symbol = symtab_find(&resolver->symbols, location->address);
    const char *callee =
        symbol ? NULL : stub_plt_target(resolver->binary, &resolver->symbols, location->address);
    if (callee) {
        char *name = demangle(callee);
        location_set_name(location, must_format("%s@plt", name));
        free(name);
        return;
    }
    symbol = symbol ? symbol : find_unsized(resolver, location->address);
    if (stub_is_signal_return(resolver->binary, location->address) ||
        (symbol && is_signal_return(symbol->name))) {
        location_free(location);
        location_set_name(location, must_strdup(SIGNAL_FRAME_NAME));
    } else if (symbol) {
        location->split_part = strstr(symbol->name, ".part.");
        location_set_name(location, demangle(symbol->name));
    } else {
        name_by_address(resolver, location);
    }
}

void resolver_describe(struct resolver *resolver, struct location *locations, size_t count)
{
    load(resolver);
    if (resolver->has_crashed)
        resolver->unfinished = true;
    else if (!resolver->symbols_only)
        read_dwarf(resolver, locations, count);
    for (size_t i = 0; i < count; i++)
        name_function(resolver, &locations[i]);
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
