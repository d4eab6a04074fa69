#include "symbols/space/elf_from_memory.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/elf/elf_file.h"
#include "target/process.h"

enum section {
    SECTION_NONE,
    SECTION_NAMES,
    SECTION_DYNSTR,
    SECTION_DYNSYM,
    SECTION_EH_FRAME_HDR,
    SECTION_EH_FRAME,
    SECTION_COUNT
};

static const char *const section_names[SECTION_COUNT] = {
    "", ".shstrtab", ".dynstr", ".dynsym", ".eh_frame_hdr", ".eh_frame",
};

enum {
    HEADERS_SIZE = 4096,
    NAMES_SIZE = 64,
    DYNAMIC_LIMIT = 1024, /* entries */
    SIZE_LIMIT = INT32_MAX,
};

struct builder {
    pid_t tid;
    uint64_t bias;
    Elf *headers; /* the ELF header and the program headers alone */
    bool is_64bit;
    char *bytes; /* laid out as in the file; pages that are never written cost nothing */
    GElf_Shdr sections[SECTION_COUNT];
};

static void set_section_table(char *bytes, uint64_t offset, uint16_t count)
{
    if (bytes[EI_CLASS] == ELFCLASS64) {
        Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;
        header->e_shoff = offset;
        header->e_shentsize = sizeof(Elf64_Shdr);
        header->e_shnum = count;
        header->e_shstrndx = count ? SECTION_NAMES : 0;
    } else {
        Elf32_Ehdr *header = (Elf32_Ehdr *)bytes;
        header->e_shoff = (uint32_t)offset;
        header->e_shentsize = sizeof(Elf32_Shdr);
        header->e_shnum = count;
        header->e_shstrndx = count ? SECTION_NAMES : 0;
    }
}

/* The nearest mapping of the image's first page, or NULL. */
static const struct mapping *find_headers(const struct maps *maps, const struct mapping *code,
                                          uint64_t offset)
{
    for (size_t i = (size_t)(code - maps->mappings) + 1; i-- > 0;)
        if (maps->mappings[i].offset == offset && mapping_same_file(&maps->mappings[i], code))
            return &maps->mappings[i];
    return NULL;
}

static Elf *read_headers(pid_t tid, uint64_t address)
{
    char *bytes = must_calloc(HEADERS_SIZE, 1);
    size_t got = process_read_memory(tid, address, bytes, HEADERS_SIZE);
    set_section_table(bytes, 0, 0);
    return elf_file_adopt(bytes, got);
}

static uint64_t loaded_size(Elf *headers)
{
    uint64_t size = HEADERS_SIZE;
    GElf_Phdr segment;
    for (int next = 0; elf_file_next_segment(headers, PT_LOAD, &next, &segment);) {
        if (segment.p_offset > SIZE_LIMIT || segment.p_filesz > SIZE_LIMIT)
            return UINT64_MAX;
        if (segment.p_offset + segment.p_filesz > size)
            size = segment.p_offset + segment.p_filesz;
    }
    return (size + 7) & ~UINT64_C(7);
}

static bool peek(const struct builder *builder, uint64_t address, void *out, size_t size)
{
    return process_read_memory(builder->tid, builder->bias + address, out, size) == size;
}

/* Copies bytes to their place in the file, as far as their segment goes, and describes them. */
static GElf_Shdr fetch(struct builder *builder, uint64_t address, uint64_t size)
{
    GElf_Phdr segment;
    if (!elf_file_segment_at(builder->headers, address, &segment))
        return (GElf_Shdr){0};
    uint64_t skipped = address - segment.p_vaddr, offset = segment.p_offset + skipped;
    if (size > segment.p_filesz - skipped)
        size = segment.p_filesz - skipped;
    return (GElf_Shdr){
        .sh_type = SHT_PROGBITS,
        .sh_flags = SHF_ALLOC,
        .sh_addr = address,
        .sh_offset = offset,
        .sh_size = process_read_memory(builder->tid, builder->bias + address,
                                       builder->bytes + offset, size),
        .sh_addralign = 1,
    };
}

static void fetch_identity(struct builder *builder)
{
    GElf_Phdr segment;
    if (elf_file_segment(builder->headers, PT_LOAD, &segment))
        fetch(builder, segment.p_vaddr, ELF_SIGNATURE_LIMIT);
    for (int next = 0; elf_file_next_segment(builder->headers, PT_NOTE, &next, &segment);)
        fetch(builder, segment.p_vaddr, segment.p_filesz);
}

/* Nothing records the size of .eh_frame, but an entry of length 0 ends it. */
static uint64_t eh_frame_size(const char *bytes, uint64_t limit)
{
    uint64_t size = 0;
    for (uint32_t length = 1; length && limit - size >= sizeof length;) {
        memcpy(&length, bytes + size, sizeof length);
        if (length > limit - size - sizeof length)
            break;
        size += sizeof length + length;
    }
    return size;
}

static void fetch_unwind_tables(struct builder *builder)
{
    struct {
        uint8_t version, pointer_encoding, count_encoding, table_encoding;
        int32_t pointer;
    } head;
    GElf_Phdr segment;
    if (!elf_file_segment(builder->headers, PT_GNU_EH_FRAME, &segment) ||
        !peek(builder, segment.p_vaddr, &head, sizeof head) ||
        head.pointer_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return;
    builder->sections[SECTION_EH_FRAME_HDR] = fetch(builder, segment.p_vaddr, segment.p_filesz);
    GElf_Shdr *frames = &builder->sections[SECTION_EH_FRAME];
    *frames = fetch(builder, segment.p_vaddr + 4 + (uint64_t)(int64_t)head.pointer, UINT64_MAX);
    frames->sh_size = eh_frame_size(builder->bytes + frames->sh_offset, frames->sh_size);
}

/* The value of an entry of the dynamic section, or 0. */
static uint64_t dynamic_value(const struct builder *builder, const GElf_Shdr *dynamic, uint64_t tag)
{
    size_t word = builder->is_64bit ? 8 : 4;
    const unsigned char *entries = (unsigned char *)builder->bytes + dynamic->sh_offset;
    for (size_t at = 0; at + 2 * word <= dynamic->sh_size; at += 2 * word) {
        uint64_t found = elf_file_number(builder->headers, entries + at, word);
        if (found == tag)
            return elf_file_number(builder->headers, entries + at + word, word);
        if (found == DT_NULL)
            break;
    }
    return 0;
}

/* glibc's loader adds the bias to these in place; musl's does not. */
static uint64_t dynamic_address(const struct builder *builder, const GElf_Shdr *dynamic,
                                uint64_t tag)
{
    uint64_t value = dynamic_value(builder, dynamic, tag);
    GElf_Phdr segment;
    bool moved = value && elf_file_segment_at(builder->headers, value - builder->bias, &segment);
    return moved ? value - builder->bias : value;
}

/* The last symbol ends the chain of the highest bucket. */
static uint64_t count_by_gnu_hash(struct builder *builder, uint64_t table)
{
    struct {
        uint32_t buckets, first_symbol, filter_words, shift;
    } head;
    if (!peek(builder, table, &head, sizeof head))
        return 0;
    uint64_t buckets =
        table + sizeof head + (uint64_t)head.filter_words * (builder->is_64bit ? 8 : 4);
    GElf_Shdr copy = fetch(builder, buckets, (uint64_t)head.buckets * 4);
    uint32_t last = 0, word;
    for (uint64_t at = 0; at + sizeof word <= copy.sh_size; at += sizeof word) {
        memcpy(&word, builder->bytes + copy.sh_offset + at, sizeof word);
        last = word > last ? word : last;
    }
    if (last < head.first_symbol)
        return head.first_symbol;
    uint64_t link = buckets + ((uint64_t)head.buckets + last - head.first_symbol) * sizeof word;
    for (uint64_t length = 1; length < UINT16_MAX; length++, link += sizeof word)
        if (!peek(builder, link, &word, sizeof word) || word & 1)
            return last + length;
    return 0;
}

static uint64_t count_symbols(struct builder *builder, const GElf_Shdr *dynamic)
{
    uint32_t head[2];
    uint64_t table = dynamic_address(builder, dynamic, DT_HASH);
    if (table && peek(builder, table, head, sizeof head))
        return head[1];
    table = dynamic_address(builder, dynamic, DT_GNU_HASH);
    return table ? count_by_gnu_hash(builder, table) : 0;
}

static void fetch_symbols(struct builder *builder)
{
    GElf_Phdr segment;
    if (!elf_file_segment(builder->headers, PT_DYNAMIC, &segment))
        return;
    GElf_Shdr dynamic = fetch(builder, segment.p_vaddr, DYNAMIC_LIMIT * sizeof(Elf64_Dyn));
    size_t entry_size = builder->is_64bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    GElf_Shdr names = fetch(builder, dynamic_address(builder, &dynamic, DT_STRTAB),
                            dynamic_value(builder, &dynamic, DT_STRSZ));
    GElf_Shdr symbols = fetch(builder, dynamic_address(builder, &dynamic, DT_SYMTAB),
                              count_symbols(builder, &dynamic) * entry_size);
    if (!names.sh_size || !symbols.sh_size)
        return;
    names.sh_type = SHT_STRTAB;
    symbols.sh_type = SHT_DYNSYM;
    symbols.sh_link = SECTION_DYNSTR;
    symbols.sh_entsize = entry_size;
    builder->sections[SECTION_DYNSTR] = names;
    builder->sections[SECTION_DYNSYM] = symbols;
}

static Elf32_Shdr narrowed(const GElf_Shdr *section)
{
    return (Elf32_Shdr){
        .sh_name = section->sh_name,
        .sh_type = section->sh_type,
        .sh_flags = (uint32_t)section->sh_flags,
        .sh_addr = (uint32_t)section->sh_addr,
        .sh_offset = (uint32_t)section->sh_offset,
        .sh_size = (uint32_t)section->sh_size,
        .sh_link = section->sh_link,
        .sh_addralign = (uint32_t)section->sh_addralign,
        .sh_entsize = (uint32_t)section->sh_entsize,
    };
}

/* Puts the sections' names and headers behind the loaded bytes. */
static void write_sections(struct builder *builder, uint64_t offset)
{
    builder->sections[SECTION_NAMES] =
        (GElf_Shdr){.sh_type = SHT_STRTAB, .sh_offset = offset, .sh_size = NAMES_SIZE};
    char *names = builder->bytes + offset, *table = names + NAMES_SIZE, *name = names + 1;
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        GElf_Shdr *section = &builder->sections[i];
        if (section->sh_size) {
            section->sh_name = (uint32_t)(name - names);
            name = stpcpy(name, section_names[i]) + 1;
        }
        if (builder->is_64bit)
            ((Elf64_Shdr *)table)[i] = *section;
        else
            ((Elf32_Shdr *)table)[i] = narrowed(section);
    }
    set_section_table(builder->bytes, offset + NAMES_SIZE, SECTION_COUNT);
}

static Elf *assemble(struct builder *builder)
{
    uint64_t loaded = loaded_size(builder->headers);
    if (loaded > SIZE_LIMIT)
        return NULL;
    builder->is_64bit = gelf_getclass(builder->headers) == ELFCLASS64;
    size_t size = loaded + NAMES_SIZE + sizeof builder->sections;
    builder->bytes = calloc(size, 1);
    if (!builder->bytes)
        return NULL;
    fetch_identity(builder);
    fetch_unwind_tables(builder);
    fetch_symbols(builder);
    write_sections(builder, loaded);
    return elf_file_adopt(builder->bytes, size);
}

Elf *elf_from_memory(pid_t tid, const struct maps *maps, const struct mapping *code,
                     uint64_t offset)
{
    const struct mapping *first = code;
    if (code->inode) {
        first = find_headers(maps, code, offset);
    } else {
        size_t size = code->end - code->start;
        void *bytes = must_malloc(size);
        Elf *whole = elf_file_adopt(bytes, process_read_memory(tid, code->start, bytes, size));
        if (!whole || elf_file_section(whole, ".dynsym", NULL))
            return whole;
        elf_file_close(whole);
    }
    struct builder builder = {.tid = tid};
    builder.headers = first ? read_headers(tid, first->start) : NULL;
    Elf *elf = NULL;
    if (builder.headers && elf_file_bias(builder.headers, code->start, code->end,
                                         code->offset - offset, &builder.bias))
        elf = assemble(&builder);
    elf_file_close(builder.headers);
    return elf;
}
