#include "symbols/elf/stubs.h"

#include <string.h>

#include "base/alloc.h"
#include "symbols/elf/elf_file.h"

enum {
    STUB_SIZE = 16,
    X86_JUMP_SIZE = 6,
};

static int machine_of(Elf *elf)
{
    GElf_Ehdr header;
    return elf && gelf_getehdr(elf, &header) ? header.e_machine : EM_NONE;
}

/* Copies the code at an address, padded with zeros where its segment ends. */
static void read_code(Elf *elf, uint64_t address, unsigned char code[STUB_SIZE])
{
    memset(code, 0, STUB_SIZE);
    size_t length = 0;
    const unsigned char *bytes = elf_file_memory(elf, address, &length);
    if (bytes)
        memcpy(code, bytes, length < STUB_SIZE ? length : STUB_SIZE);
}

static uint32_t word_at(const unsigned char *code)
{
    return code[0] | (uint32_t)code[1] << 8 | (uint32_t)code[2] << 16 | (uint32_t)code[3] << 24;
}

/* [endbr] [bnd] jmp *SLOT */
static uint64_t x86_slot(Elf *elf, uint64_t start)
{
    unsigned char code[STUB_SIZE];
    read_code(elf, start, code);
    size_t at = memcmp(code, "\xf3\x0f\x1e", 3) == 0 ? 4 : 0;
    at += code[at] == 0xf2;
    if (code[at] != 0xff)
        return 0;
    uint64_t operand = (uint64_t)(int64_t)(int32_t)word_at(code + at + 2);
    if (code[at + 1] == 0x25)
        return machine_of(elf) == EM_386 ? (uint32_t)operand : start + at + X86_JUMP_SIZE + operand;
    GElf_Shdr table; /* %ebx points to it */
    bool from_table = code[at + 1] == 0xa3 && (elf_file_section(elf, ".got.plt", &table) ||
                                               elf_file_section(elf, ".got", &table));
    return from_table ? table.sh_addr + operand : 0;
}

/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
static uint64_t aarch64_slot(Elf *elf, uint64_t start)
{
    unsigned char code[STUB_SIZE];
    read_code(elf, start, code);
    uint32_t adrp = word_at(code), ldr = word_at(code + 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;
    return ((start >> 12) + ((pages ^ sign) - sign)) * 4096 + (ldr >> 10 & 0xfff) * 8;
}

/* The entry of the global offset table that the stub at this address jumps through, or 0. */
static uint64_t slot_of(Elf *elf, uint64_t address)
{
    uint64_t slot = 0;
    int machine = machine_of(elf);
    /* Stubs take 8 or 16 bytes. */
    if ((machine == EM_X86_64 || machine == EM_386) && !(slot = x86_slot(elf, address / 8 * 8)))
        slot = x86_slot(elf, address / 16 * 16);
    for (uint64_t back = 0; machine == EM_AARCH64 && !slot && back < STUB_SIZE; back += 4)
        slot = aarch64_slot(elf, address / 4 * 4 - back);
    return slot;
}

static bool is_in_plt(Elf *elf, uint64_t address)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    GElf_Shdr header;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (elf_file_section(elf, names[i], &header) && address - header.sh_addr < header.sh_size)
            return true;
    return false;
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, relocation);
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    return true;
}

static const char *relocation_target(Elf *elf, const GElf_Shdr *header, const GElf_Rela *relocation,
                                     const struct symtab *symbols)
{
    int index = (int)GELF_R_SYM(relocation->r_info);
    if (!index) {
        /* An IFUNC: the addend is the address of its resolver. */
        const struct symbol *resolver = symtab_find(symbols, (uint64_t)relocation->r_addend);
        return resolver ? resolver->name : NULL;
    }
    Elf_Scn *table = elf_getscn(elf, header->sh_link);
    GElf_Shdr table_header;
    GElf_Sym entry;
    if (!gelf_getshdr(table, &table_header) ||
        !gelf_getsym(elf_getdata(table, NULL), index, &entry))
        return NULL;
    return elf_strptr(elf, table_header.sh_link, entry.st_name);
}

const char *stub_plt_target(Elf *elf, const struct symtab *symbols, uint64_t address)
{
    uint64_t slot = is_in_plt(elf, address) ? slot_of(elf, address) : 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; slot && elf_file_next_section(elf, &section, &header);) {
        if (header.sh_type != SHT_RELA && header.sh_type != SHT_REL)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; data && read_relocation(data, i, &relocation); i++)
            if (relocation.r_offset == slot)
                return relocation_target(elf, &header, &relocation, symbols);
    }
    return NULL;
}

bool stub_is_signal_return(Elf *elf, uint64_t address)
{
    static const unsigned char x86_64[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    static const unsigned char aarch64[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4};
    int machine = machine_of(elf);
    if (machine != EM_X86_64 && machine != EM_AARCH64)
        return false;
    unsigned char code[STUB_SIZE];
    read_code(elf, address, code);
    return machine == EM_X86_64 ? memcmp(code, x86_64, sizeof x86_64) == 0
                                : memcmp(code, aarch64, sizeof aarch64) == 0;
}
