#include "symbols/unwind/cfi.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

static void cfi_free(void *data)
{
    struct cfi *cfi = data;
    if (cfi->eh_frame)
        dwarf_cfi_end(cfi->eh_frame);
    dwarf_end(cfi->debug);
    elf_file_close(cfi->debug_elf);
    symtab_free(&cfi->entries);
    int_map_free(&cfi->facts);
    free(cfi);
}

struct cfi *cfi_of(const struct image *image)
{
    struct derived *slot = image_derived(image, DERIVED_CFI);
    if (slot->data)
        return slot->data;
    struct cfi *cfi = must_calloc(1, sizeof *cfi);
    *slot = (struct derived){cfi, cfi_free};
    cfi->elf = image->elf;
    gelf_getehdr(cfi->elf, &cfi->header);
    cfi->eh_frame = dwarf_getcfi_elf(cfi->elf);
    cfi->is_go = elf_file_section(cfi->elf, ".go.buildinfo", NULL) != NULL;
    if (cfi->is_go)
        cfi->go = go_table_read(cfi->elf);
    return cfi;
}

struct one_section_file {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[16];
    char contents[];
};

/* libdw unpacks every debug section of a file that it opens, which can take seconds. So it is
 * shown a file with just this one. */
static void isolate_section(struct cfi *cfi, const char *name)
{
    GElf_Shdr original;
    Elf_Scn *section = elf_file_section(cfi->elf, name, &original);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    if (!data || !data->d_buf)
        return;

    size_t size = sizeof(struct one_section_file) + data->d_size;
    struct one_section_file *file = must_calloc(1, size);
    file->header = cfi->header;
    file->header.e_phoff = file->header.e_phnum = 0;
    file->header.e_shoff = offsetof(struct one_section_file, sections);
    file->header.e_shnum = COUNT_OF(file->sections);
    file->header.e_shstrndx = 1;
    file->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                     .sh_offset = offsetof(struct one_section_file, names),
                                     .sh_size = sizeof file->names};
    file->sections[2] = (Elf64_Shdr){.sh_name = 1,
                                     .sh_type = SHT_PROGBITS,
                                     .sh_flags = original.sh_flags,
                                     .sh_offset = offsetof(struct one_section_file, contents),
                                     .sh_size = data->d_size,
                                     .sh_addralign = 1};
    snprintf(file->names + 1, sizeof file->names - 1, "%s", name);
    memcpy(file->contents, data->d_buf, data->d_size);

    cfi->debug_elf = elf_file_adopt(file, size);
    cfi->debug = dwarf_begin_elf(cfi->debug_elf, DWARF_C_READ, NULL);
}

static Dwarf_CFI *debug_frame(struct cfi *cfi)
{
    if (!cfi->debug_tried && cfi->header.e_ident[EI_CLASS] == ELFCLASS64) {
        isolate_section(cfi, ".debug_frame");
        if (!cfi->debug_elf)
            isolate_section(cfi, ".zdebug_frame");
    }
    cfi->debug_tried = true;
    return cfi->debug ? dwarf_getcfi(cfi->debug) : NULL;
}

Dwarf_Frame *cfi_row(struct cfi *cfi, uint64_t address)
{
    Dwarf_Frame *row = NULL;
    if (cfi->eh_frame && dwarf_cfi_addrframe(cfi->eh_frame, address, &row) == 0)
        return row;
    Dwarf_CFI *other = debug_frame(cfi);
    return other && dwarf_cfi_addrframe(other, address, &row) == 0 ? row : NULL;
}

struct code cfi_code(const struct cfi *cfi, uint64_t address)
{
    GElf_Phdr segment;
    for (int next = 0; elf_file_next_segment(cfi->elf, PT_LOAD, &next, &segment);) {
        const uint8_t *bytes = elf_file_bytes(cfi->elf, segment.p_offset, segment.p_filesz);
        if (bytes && (segment.p_flags & PF_X) && address - segment.p_vaddr < segment.p_filesz)
            return (struct code){bytes, segment.p_vaddr, segment.p_vaddr + segment.p_filesz};
    }
    return (struct code){0};
}

bool code_matches(const struct code *code, uint64_t address, const void *bytes, size_t length)
{
    return address >= code->start && address < code->end && length <= code->end - address &&
           memcmp(code->bytes + (address - code->start), bytes, length) == 0;
}
