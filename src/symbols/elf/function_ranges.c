#include "symbols/elf/function_ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "base/alloc.h"
#include "base/sorted.h"
#include "symbols/elf/symtab.h"

enum {
    FORMAT_MASK = 0x07,
    BASE_MASK = 0x70,
};

struct reader {
    Elf *elf;
    const unsigned char *ident;
    Elf_Data *data;
    uint64_t address; /* of the section */

    /* From the last CIE read. */
    Dwarf_Off cie;
    uint8_t encoding;
    bool signal_frame;
};

/* 0 for the encodings of varying size, which no compiler uses for these. */
static size_t encoded_size(const struct reader *reader, uint8_t encoding)
{
    static const uint8_t sizes[FORMAT_MASK + 1] = {
        [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    if ((encoding & FORMAT_MASK) == DW_EH_PE_absptr)
        return reader->ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    return sizes[encoding & FORMAT_MASK];
}

static uint64_t read_number(const struct reader *reader, const uint8_t *bytes, size_t size)
{
    uint64_t number = elf_file_number(reader->elf, bytes, size);
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return reader->encoding & DW_EH_PE_signed ? (number ^ sign) - sign : number;
}

static bool read_cie(struct reader *reader, Dwarf_Off offset)
{
    if (offset == reader->cie)
        return true;
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    if (dwarf_next_cfi(reader->ident, reader->data, true, offset, &next, &entry) != 0 ||
        !dwarf_cfi_cie_p(&entry))
        return false;
    reader->cie = offset;
    reader->encoding = DW_EH_PE_absptr;
    reader->signal_frame = strchr(entry.cie.augmentation, 'S');
    size_t at = 0;
    for (const char *letter = entry.cie.augmentation;
         *letter && at < entry.cie.augmentation_data_size; letter++) {
        if (*letter == 'R')
            reader->encoding = entry.cie.augmentation_data[at++];
        else if (*letter == 'P')
            at += 1 + encoded_size(reader, entry.cie.augmentation_data[at]);
        else if (*letter == 'L')
            at++;
    }
    return true;
}

static bool read_fde(struct reader *reader, const Dwarf_FDE *fde, struct function_range *range)
{
    size_t size = read_cie(reader, fde->CIE_pointer) ? encoded_size(reader, reader->encoding) : 0;
    if (!size || fde->end - fde->start < (ptrdiff_t)(2 * size))
        return false;
    *range = (struct function_range){
        .start = read_number(reader, fde->start, size),
        .size = (uint32_t)read_number(reader, fde->start + size, size),
        .signal_frame = reader->signal_frame,
    };
    if ((reader->encoding & BASE_MASK) == DW_EH_PE_pcrel)
        range->start += reader->address + (uint64_t)(fde->start - (uint8_t *)reader->data->d_buf);
    return range->size > 0;
}

static void load(struct function_ranges *ranges, Elf *elf)
{
    ranges->loaded = true;
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(elf, ".eh_frame", &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    if (!data)
        return;
    struct reader reader = {.elf = elf,
                            .ident = (const unsigned char *)elf_getident(elf, NULL),
                            .data = data,
                            .address = header.sh_addr,
                            .cie = (Dwarf_Off)-1};
    for (Dwarf_Off at = 0, next = 0; at < data->d_size; at = next) {
        Dwarf_CFI_Entry entry;
        struct function_range range;
        int result = dwarf_next_cfi(reader.ident, data, true, at, &next, &entry);
        if (result > 0 || next <= at)
            break;
        if (result == 0 && !dwarf_cfi_cie_p(&entry) && read_fde(&reader, &entry.fde, &range))
            ARRAY_PUSH(ranges->items, ranges->count, ranges->capacity, range);
    }
    sort_by_address(ranges->items, ranges->count, sizeof *ranges->items);
}

const struct function_range *function_ranges_before(struct function_ranges *ranges, Elf *elf,
                                                    uint64_t address)
{
    if (!ranges->loaded)
        load(ranges, elf);
    return sorted_at_or_before(ranges->items, ranges->count, sizeof *ranges->items, address);
}
