#include "symbols/unwind/cfi.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

void tables_open(struct tables *tables, const struct image *image)
{
    *tables = (struct tables){.elf = image->elf};
    if (!gelf_getehdr(image->elf, &tables->header))
        return;
    tables->eh_frame = dwarf_getcfi_elf(image->elf);
    tables->is_go = elf_file_section(image->elf, ".go.buildinfo", NULL) != NULL;
    if (tables->is_go)
        tables->go = go_table_read(image->elf);
}

void tables_close(struct tables *tables)
{
    if (tables->eh_frame)
        dwarf_cfi_end(tables->eh_frame);
    dwarf_end(tables->debug);
    elf_end(tables->debug_elf);
    free(tables->debug_file);
    symtab_free(&tables->entries);
}

struct lone_section_file {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[16];
    char contents[];
};

/* libdw unpacks every debug section of a file that it opens, which can take seconds. So it is
 * shown a file with just this one. */
static void isolate_section(struct tables *tables, const char *name)
{
    GElf_Shdr original;
    Elf_Scn *section = elf_file_section(tables->elf, name, &original);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    if (!data || !data->d_buf)
        return;

    size_t size = sizeof(struct lone_section_file) + data->d_size;
    struct lone_section_file *file = must_calloc(1, size);
    file->header = tables->header;
    file->header.e_phoff = file->header.e_phnum = 0;
    file->header.e_shoff = offsetof(struct lone_section_file, sections);
    file->header.e_shnum = COUNT_OF(file->sections);
    file->header.e_shstrndx = 1;
    file->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                     .sh_offset = offsetof(struct lone_section_file, names),
                                     .sh_size = sizeof file->names};
    file->sections[2] = (Elf64_Shdr){.sh_name = 1,
                                     .sh_type = SHT_PROGBITS,
                                     .sh_flags = original.sh_flags,
                                     .sh_offset = offsetof(struct lone_section_file, contents),
                                     .sh_size = data->d_size,
                                     .sh_addralign = 1};
    snprintf(file->names + 1, sizeof file->names - 1, "%s", name);
    memcpy(file->contents, data->d_buf, data->d_size);

    tables->debug_file = (char *)file;
    tables->debug_elf = elf_memory(tables->debug_file, size);
    tables->debug = dwarf_begin_elf(tables->debug_elf, DWARF_C_READ, NULL);
}

static Dwarf_CFI *debug_frame(struct tables *tables)
{
    if (!tables->debug_tried && tables->header.e_ident[EI_CLASS] == ELFCLASS64) {
        isolate_section(tables, ".debug_frame");
        if (!tables->debug_file)
            isolate_section(tables, ".zdebug_frame");
    }
    tables->debug_tried = true;
    return tables->debug ? dwarf_getcfi(tables->debug) : NULL;
}

Dwarf_Frame *tables_row(struct tables *tables, uint64_t address)
{
    Dwarf_Frame *row = NULL;
    if (tables->eh_frame && dwarf_cfi_addrframe(tables->eh_frame, address, &row) == 0)
        return row;
    Dwarf_CFI *other = debug_frame(tables);
    return other && dwarf_cfi_addrframe(other, address, &row) == 0 ? row : NULL;
}

struct code tables_code(const struct tables *tables, uint64_t address)
{
    size_t size = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(tables->elf, &size);
    GElf_Phdr segment;
    for (int i = 0; file && gelf_getphdr(tables->elf, i, &segment); i++) {
        bool in_file = segment.p_offset <= size && segment.p_filesz <= size - segment.p_offset;
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) && in_file &&
            address - segment.p_vaddr < segment.p_filesz)
            return (struct code){.bytes = file + segment.p_offset,
                                 .start = segment.p_vaddr,
                                 .end = segment.p_vaddr + segment.p_filesz};
    }
    return (struct code){0};
}

bool code_matches(const struct code *code, uint64_t address, const void *bytes, size_t length)
{
    return address >= code->start && address < code->end && length <= code->end - address &&
           memcmp(code->bytes + (address - code->start), bytes, length) == 0;
}
