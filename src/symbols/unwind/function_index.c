#include "symbols/unwind/function_index.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/unwind/code_analysis.h"

enum {
    SHORT_JUMP_RANGE = 130
};

void function_index_free(struct function_index *index)
{
    free(index->ranges.items);
    symtab_free(&index->symbols);
    id_index_free(&index->exports);
    int_map_free(&index->address_taken);
}

static struct function find_by_symbol(struct function_index *index, uint64_t address)
{
    if (!index->has_symbols) {
        symtab_add(&index->symbols, index->cfi->elf);
        symtab_sort(&index->symbols);
        index->has_symbols = true;
    }
    const struct symbol *symbol = symtab_find(&index->symbols, address);
    if (!symbol || !symbol->size)
        return (struct function){0};
    return (struct function){symbol->start, symbol->start + symbol->size};
}

struct function function_index_find(struct function_index *index, uint64_t address)
{
    const struct function_range *range =
        function_ranges_before(&index->ranges, index->cfi->elf, address);
    if (range && address - range->start < range->size)
        return (struct function){range->start, range->start + range->size};
    return find_by_symbol(index, address);
}

bool function_index_lacks_frame(struct function_index *index, uint64_t address)
{
    Dwarf_Frame *row = cfi_row(index->cfi, address);
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    bool has_frame = row && dwarf_frame_cfa(row, &ops, &count) == 0 && count == 1 &&
                     ops[0].atom == DW_OP_bregx && ops[0].number2 > sizeof(uint64_t);
    free(row);
    return !has_frame;
}

static void read_exports(struct function_index *index)
{
    Elf *elf = index->cfi->elf;
    if (index->has_exports)
        return;
    index->has_exports = true;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);) {
        if (header.sh_type == SHT_DYNSYM) {
            index->dynamic_symbols = elf_getdata(section, NULL);
            index->dynamic_names = header.sh_link;
        }
    }
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(index->dynamic_symbols, i, &symbol); i++) {
        const char *name = elf_strptr(elf, index->dynamic_names, symbol.st_name);
        if (name && symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) != STT_OBJECT)
            id_index_add(&index->exports, hash_bytes(name, strlen(name)), (uint32_t)i);
    }
}

size_t function_index_exported(struct function_index *index, const char *name, uint64_t *addresses,
                               size_t room)
{
    read_exports(index);
    size_t count = 0;
    struct id_search search = id_index_search(&index->exports, hash_bytes(name, strlen(name)));
    for (uint32_t id; count < room && (id = id_index_next(&index->exports, &search));) {
        GElf_Sym symbol;
        if (!gelf_getsym(index->dynamic_symbols, (int)id, &symbol))
            continue;
        const char *own = elf_strptr(index->cfi->elf, index->dynamic_names, symbol.st_name);
        if (own && strcmp(own, name) == 0)
            addresses[count++] =
                GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC ? 0 : symbol.st_value;
    }
    return count;
}

static bool relocates_to(struct function_index *index, Elf_Data *relocations, uint64_t address)
{
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        GElf_Sym symbol = {0};
        gelf_getsym(index->dynamic_symbols, (int)GELF_R_SYM(relocation.r_info), &symbol);
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_AARCH64_JUMP_SLOT &&
            symbol.st_value + (uint64_t)relocation.r_addend == address)
            return true;
    }
    return false;
}

static bool section_holds(struct function_index *index, Elf_Scn *section, uint64_t address)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
        header.sh_type == SHT_DYNSYM)
        return false;
    if (header.sh_type == SHT_RELA)
        return relocates_to(index, elf_getdata(section, NULL), address);
    /* Only a non-PIE program has addresses in read-only sections, and there they take 4 bytes. */
    bool fixed = index->cfi->header.e_type == ET_EXEC;
    Elf_Data *data = fixed || (header.sh_flags & SHF_WRITE) ? elf_rawdata(section, NULL) : NULL;
    size_t size = fixed ? sizeof(uint32_t) : sizeof address;
    return data && data->d_buf && memmem(data->d_buf, data->d_size, &address, size);
}

/* Many bytes look like a short jump, so these are found by decoding the functions nearby. */
static bool has_short_jump_to(struct function_index *index, const struct code *code,
                              struct function function)
{
    uint64_t first = function.start - code->start < SHORT_JUMP_RANGE
                         ? code->start
                         : function.start - SHORT_JUMP_RANGE;
    for (uint64_t at = first; at < function.start + SHORT_JUMP_RANGE;) {
        struct function near = function_index_find(index, at);
        for (uint64_t pc = near.start;
             near.start != function.start && pc < near.end && pc < code->end;) {
            struct branch branch = code_branch_at(code, pc);
            if (branch.kind == BRANCH_JUMP && branch.target == function.start)
                return true;
            pc = branch.next;
        }
        at = near.end > at ? near.end : at + 1;
    }
    return false;
}

static bool find_reference(struct function_index *index, struct function function)
{
    Elf *elf = index->cfi->elf;
    GElf_Shdr text;
    /* A part that was split off has a frame from its start, and is entered by jumps. */
    if (!function.end || !function_index_lacks_frame(index, function.start) ||
        !elf_file_section(elf, ".text", &text))
        return true;
    read_exports(index);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (section_holds(index, section, function.start))
            return true;
    struct code code = cfi_code(index->cfi, function.start);
    return !code.bytes || has_short_jump_to(index, &code, function) ||
           code_refers_to(&code, function.start, function.end);
}

bool function_index_is_address_taken(struct function_index *index, struct function function)
{
    uint64_t *known = int_map_slot(&index->address_taken, function.start);
    if (!*known)
        *known = 1 + find_reference(index, function);
    return *known > 1;
}
