#include "symbols/dwarf_file.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "symbols/backing.h"
#include "symbols/elf_file.h"
#include "symbols/inflater.h"

enum {
    /* To find a unit, libdw reads the headers and root entries of all before it. */
    UNIT_HEAD = 512,
    /* libdw is started afresh after this many bytes of units, to be rid of its caches. */
    RESTART_AFTER = 4 << 20,
};

/* A section that libdw is shown in another form than the file's. */
struct disguise {
    Elf_Scn *section;
    GElf_Shdr header;
    Elf_Data data;
    struct inflater *inflater; /* NULL if it is hidden */
};

struct dwarf_file {
    Elf *elf;
    Dwarf *dwarf, *shared;
    struct disguise *disguises;
    size_t disguise_count, disguise_capacity;

    struct inflater *units; /* NULL unless .debug_info is inflated by us */
    bool keep_units;        /* they refer to each other */
    Dwarf_Off unit_start, unit_end, restarted_at;
};

uint64_t dwarf_file_size(Elf *elf)
{
    GElf_Shdr header;
    GElf_Chdr compression;
    Elf_Scn *section = elf_file_section(elf, ".debug_info", &header);
    if (!section && !(section = elf_file_section(elf, ".zdebug_info", &header)))
        return 0;
    return gelf_getchdr(section, &compression) ? compression.ch_size : header.sh_size;
}

/* Given .gnu_debugaltlink, libdw would open whatever path it names. */
static bool is_unwanted(const char *name)
{
    static const char *const prefixes[] = {
        ".debug_loc",   ".debug_mac",   ".debug_pub",        ".debug_frame",
        ".debug_names", ".debug_types", ".gnu_debugaltlink", ".debug_aranges",
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

/* Returns the inflater that now backs the section, if any. Other kinds of compression than zlib
 * are left to libdw. */
static struct inflater *disguise_section(struct dwarf_file *file, Elf *elf, Elf_Scn *section,
                                         GElf_Shdr header, const char *name)
{
    GElf_Chdr compression = {0};
    bool hide = is_unwanted(name);
    if (!hide && (!text_starts_with(name, ".debug_") || !gelf_getchdr(section, &compression) ||
                  compression.ch_type != ELFCOMPRESS_ZLIB))
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    const unsigned char *bytes = elf_file_bytes(elf, header.sh_offset, header.sh_size);
    if (!data || !bytes)
        return NULL;

    struct disguise disguise = {.section = section, .header = header, .data = *data};
    size_t skip = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!hide)
        disguise.inflater = inflater_open(bytes + skip, header.sh_size - skip, compression.ch_size);
    if (disguise.inflater) {
        data->d_buf = inflater_bytes(disguise.inflater);
        data->d_size = compression.ch_size;
    } else {
        header.sh_type = SHT_NOBITS;
    }
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
    ARRAY_PUSH(file->disguises, file->disguise_count, file->disguise_capacity, disguise);
    return disguise.inflater;
}

static bool prepare_sections(struct dwarf_file *file, Elf *elf)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        struct inflater *inflater =
            name ? disguise_section(file, elf, section, header, name) : NULL;
        if (inflater && elf == file->elf && strcmp(name, ".debug_info") == 0)
            file->units = inflater;
        else if (inflater && !inflater_restore(inflater))
            return false;
    }
    return true;
}

static bool restart(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (file->dwarf && file->shared)
        dwarf_setalt(file->dwarf, file->shared);
    file->restarted_at = file->unit_end;
    return file->dwarf;
}

struct dwarf_file *dwarf_file_open(Elf *elf, Elf *shared)
{
    struct dwarf_file *file = must_calloc(1, sizeof *file);
    file->elf = elf;
    if (shared && prepare_sections(file, shared))
        file->shared = dwarf_begin_elf(shared, DWARF_C_READ, NULL);
    if (prepare_sections(file, elf) && restart(file))
        return file;
    dwarf_file_close(file);
    return NULL;
}

/* Gives back the pages of the file that were read in place. */
static void forget_sections(Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
            !(header.sh_flags & SHF_ALLOC))
            backing_forget(elf_file_bytes(elf, header.sh_offset, header.sh_size), header.sh_size);
}

void dwarf_file_close(struct dwarf_file *file)
{
    if (!file)
        return;
    dwarf_end(file->dwarf);
    dwarf_end(file->shared);
    for (size_t i = 0; i < file->disguise_count; i++) {
        struct disguise *disguise = &file->disguises[i];
        *elf_getdata(disguise->section, NULL) = disguise->data;
        gelf_update_shdr(disguise->section, &disguise->header);
        inflater_close(disguise->inflater);
    }
    forget_sections(file->elf);
    free(file->disguises);
    free(file);
}

static bool reach(struct dwarf_file *file, Dwarf_Off end)
{
    return !file->units || inflater_reach(file->units, end);
}

static bool leave_unit(struct dwarf_file *file)
{
    if (file->units && !file->keep_units)
        inflater_forget(file->units, file->unit_start + UNIT_HEAD, file->unit_end);
    file->unit_start = file->unit_end;
    if (file->unit_end - file->restarted_at < RESTART_AFTER)
        return true;
    if (!file->units)
        forget_sections(file->elf);
    return restart(file);
}

bool dwarf_file_next_unit(struct dwarf_file *file, Dwarf_Die *unit)
{
    while (leave_unit(file) && reach(file, file->unit_start + UNIT_HEAD)) {
        size_t header_size;
        if (dwarf_next_unit(file->dwarf, file->unit_start, &file->unit_end, &header_size, NULL,
                            NULL, NULL, NULL, NULL, NULL) != 0 ||
            file->unit_end <= file->unit_start + header_size || !reach(file, file->unit_end))
            break;
        if (dwarf_offdie(file->dwarf, file->unit_start + header_size, unit))
            return true;
    }
    return false;
}

bool dwarf_file_follow(struct dwarf_file *file, Dwarf_Die *from, unsigned attribute, Dwarf_Die *to)
{
    Dwarf_Attribute reference;
    if (!dwarf_attr(from, attribute, &reference))
        return false;
    unsigned form = dwarf_whatform(&reference);
    if (file->units && !file->keep_units &&
        (form == DW_FORM_ref_addr || form == DW_FORM_ref_sig8)) {
        file->keep_units = true;
        inflater_restore(file->units);
    }
    return dwarf_formref_die(&reference, to);
}
