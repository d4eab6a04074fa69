#include "symbols/unwind/entry_points.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

/* Start-up code makes its one call within this many bytes. */
enum {
    START_CODE_SIZE = 48
};

/* In mcall and morestack Go switches from a goroutine's stack, and never returns to the caller. */
static const char *const entry_names[] = {
    "_start",         "_dlstart",       "_dl_start_user", "__clone",       "runtime.goexit",
    "runtime.mstart", "runtime.rt0_go", "runtime.clone",  "runtime.mcall", "runtime.morestack",
};

static bool is_entry_name(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(entry_names); i++) {
        size_t length = strlen(entry_names[i]);
        if (strncmp(name, entry_names[i], length) == 0 &&
            (!name[length] || strcmp(name + length, ".abi0") == 0))
            return true;
    }
    return false;
}

static void read_entries(struct cfi *cfi)
{
    struct symtab *entries = &cfi->entries;
    for (struct symbol_cursor at = {.elf = cfi->elf}; symbol_cursor_next(&at);) {
        struct symbol entry = {.start = at.entry.st_value,
                               .size =
                                   at.entry.st_size ? (uint32_t)at.entry.st_size : START_CODE_SIZE};
        if (at.header.sh_type == SHT_SYMTAB && is_entry_name(symbol_cursor_name(&at)))
            ARRAY_PUSH(entries->symbols, entries->count, entries->capacity, entry);
    }
    cfi->entries_read = true;
}

static bool in_entry_symbol(struct cfi *cfi, uint64_t address)
{
    struct go_frame go;
    if (go_table_frame(&cfi->go, address, &go))
        return is_entry_name(go.function);
    if (!cfi->entries_read)
        read_entries(cfi);
    for (size_t i = 0; i < cfi->entries.count; i++)
        if (address - cfi->entries.symbols[i].start < cfi->entries.symbols[i].size)
            return true;
    return false;
}

/* Instructions, of which the first `before` bytes come before a return address. */
struct pattern {
    unsigned machine;
    size_t before, length;
    const char *bytes;
};

static bool matches_any(const struct cfi *cfi, uint64_t return_address,
                        const struct pattern *patterns, size_t count)
{
    struct code code = cfi_code(cfi, return_address - 1);
    for (const struct pattern *pattern = patterns; pattern < patterns + count; pattern++)
        if (cfi->header.e_machine == pattern->machine &&
            code_matches(&code, return_address - pattern->before, pattern->bytes, pattern->length))
            return true;
    return false;
}

/* musl has no table for __clone, and as a rule no symbol: it is known by the instructions with
 * which the new thread calls its function. */
static bool in_musl_clone(const struct cfi *cfi, uint64_t address)
{
    static const struct pattern calls[] = {
        {EM_X86_64, 6, 6, "\x31\xed\x5f\x41\xff\xd1"},          /* xor ebp; pop rdi; call r9 */
        {EM_AARCH64, 8, 8, "\xe1\x03\xc1\xa8\x20\x00\x3f\xd6"}, /* ldp x1, x0; blr x1 */
    };
    return matches_any(cfi, address + 1, calls, COUNT_OF(calls));
}

/* These have no symbol in a stripped file. On AArch64, glibc's table marks its own as outermost. */
bool entry_is_fiber_start(const struct cfi *cfi, uint64_t return_address)
{
    static const struct pattern starts[] = {
        /* glibc's __start_context: [endbr64;] mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi */
        {EM_X86_64, 0, 10, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"},
        {EM_X86_64, 0, 14, "\xf3\x0f\x1e\xfa\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"},
        /* The end of Boost's make_fcontext: jmp *%rbx; [endbr64;] xor %rdi, %rdi; call _exit */
        {EM_X86_64, 2, 6, "\xff\xe3\x48\x31\xff\xe8"},
        {EM_X86_64, 2, 10, "\xff\xe3\xf3\x0f\x1e\xfa\x48\x31\xff\xe8"},
        /* str x1, [x0, #0x98]; ret; mov x0, #0 */
        {EM_AARCH64, 8, 12, "\x01\x4c\x00\xf9\xc0\x03\x5f\xd6\x00\x00\x80\xd2"},
    };
    return matches_any(cfi, return_address, starts, COUNT_OF(starts));
}

static bool lacks_return_address(Dwarf_Frame *row)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    int column = dwarf_frame_info(row, NULL, NULL, NULL);
    return column >= 0 && dwarf_frame_register(row, column, room, &ops, &count) == 0 &&
           count == 0 && ops == room;
}

bool entry_point_in(struct cfi *cfi, uint64_t address)
{
    Dwarf_Frame *row = cfi_row(cfi, address);
    if (row) {
        bool outermost = lacks_return_address(row);
        free(row);
        return outermost || in_musl_clone(cfi, address) ||
               (cfi->is_go && in_entry_symbol(cfi, address));
    }
    uint64_t entry = cfi->header.e_entry;
    return (entry && address - entry < START_CODE_SIZE) || in_musl_clone(cfi, address) ||
           in_entry_symbol(cfi, address);
}
