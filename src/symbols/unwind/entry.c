#include "symbols/unwind/entry.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "symbols/unwind/tables.h"

/* Start-up code makes its one call within this many bytes. */
enum {
    START_CODE_SIZE = 48
};

/* Go leaves a goroutine's stack for good in mcall and morestack. */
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

static bool in_entry_symbol(Elf *elf, uint64_t address)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            uint64_t size = symbol.st_size ? symbol.st_size : START_CODE_SIZE;
            if (address - symbol.st_value < size &&
                is_entry_name(elf_strptr(elf, header.sh_link, symbol.st_name)))
                return true;
        }
    }
    return false;
}

/* musl has no table for __clone, and as a rule no symbol: it is known by the instructions with
 * which the new thread calls its function. */
static bool in_musl_clone(const struct tables *tables, uint64_t address)
{
    static const struct {
        unsigned machine;
        size_t length;
        const char *bytes;
    } calls[] = {
        {EM_X86_64, 6, "\x31\xed\x5f\x41\xff\xd1"},          /* xor ebp; pop rdi; call r9 */
        {EM_AARCH64, 8, "\xe1\x03\xc1\xa8\x20\x00\x3f\xd6"}, /* ldp x1, x0; blr x1 */
    };
    struct code code = tables_code(tables, address);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (tables->header.e_machine == calls[i].machine &&
            code_matches(&code, address + 1 - calls[i].length, calls[i].bytes, calls[i].length))
            return true;
    return false;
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

bool entry_point_in(struct tables *tables, uint64_t address)
{
    Dwarf_Frame *row = tables_row(tables, address);
    if (row) {
        bool outermost = lacks_return_address(row);
        free(row);
        return outermost || in_musl_clone(tables, address) ||
               (tables->is_go && in_entry_symbol(tables->elf, address));
    }
    uint64_t entry = tables->header.e_entry;
    return (entry && address - entry < START_CODE_SIZE) || in_musl_clone(tables, address) ||
           in_entry_symbol(tables->elf, address);
}

bool unwind_is_entry_point(const struct image *image, uint64_t image_address)
{
    struct tables tables;
    tables_open(&tables, image);
    bool found = entry_point_in(&tables, image_address);
    tables_close(&tables);
    return found;
}
