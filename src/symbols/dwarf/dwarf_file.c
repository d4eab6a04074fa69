#include "symbols/dwarf/dwarf_file.h"

#include <dwarf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/outfile.h"
#include "symbols/dwarf/dwarf_copy.h"
#include "symbols/dwarf/dwarf_scope.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/safe_mmap.h"
#include "symbols/elf/section_reader.h"

enum {
    /* libdw is started afresh after this many bytes of units, to be rid of its caches. */
    BATCH_SIZE = 4 << 20,
    /* What libdw takes for a unit's line table, at most, for each byte of the unit. */
    MEMORY_PER_UNIT_BYTE = 8,
    /* The bytes of units between two checks of free memory, which take several reads of /proc. */
    CHECK_INTERVAL = 1 << 20,
};

/* libdw cannot be given a package: it looks for FILE.dwp beside the file that it has open. So the
 * two are put side by side in a temporary folder. Starts as {0}. */
struct package {
    char *folder;
    int fd;
    Elf *elf; /* the file to give libdw */
};

struct dwarf_file {
    struct dwarf_sources sources;
    struct dwarf_copy *copy, *shared_copy; /* NULL for a file that is read in place */
    struct package package;
    Elf *elf;              /* what libdw is given */
    Dwarf *dwarf, *shared; /* `dwarf` is NULL once reading has failed */
    bool partial;          /* `elf` has only the units of one batch */
    enum dwarf_status status;

    /* Offsets in the source's .debug_info. */
    Dwarf_Off size, batch_start, unit_start, unit_end, checked_until;
};

uint64_t dwarf_file_size(Elf *elf)
{
    return stored_section_find(elf, ".debug_info").size;
}

static void end_dwarf(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    file->dwarf = NULL;
}

/* Returns whether reading can go on. */
static bool check(struct dwarf_file *file, enum dwarf_status status)
{
    if (status == DWARF_OK)
        return true;
    file->status = status;
    end_dwarf(file);
    return false;
}

static bool begin_dwarf(struct dwarf_file *file)
{
    file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (file->dwarf && file->shared)
        dwarf_setalt(file->dwarf, file->shared);
    return check(file, file->dwarf ? DWARF_OK : DWARF_DAMAGED);
}

static bool names_shared_file(Elf *elf)
{
    return elf_file_section(elf, ".gnu_debugaltlink", NULL) ||
           stored_section_find(elf, ".debug_sup").size;
}

/* Unless it is given the shared file, libdw opens whatever path is named for that. A copy names
 * none. */
static bool needs_copy(Elf *elf, const Dwarf *shared)
{
    return dwarf_is_compressed(elf) || (!shared && names_shared_file(elf));
}

static enum dwarf_status open_shared(struct dwarf_file *file)
{
    Elf *elf = file->sources.plain_shared ? file->sources.plain_shared : file->sources.shared;
    enum dwarf_status status = DWARF_OK;
    if (elf && needs_copy(elf, NULL)) {
        status = dwarf_copy_open(elf, &file->shared_copy);
        if (status == DWARF_OK)
            status = dwarf_copy_load_all(file->shared_copy, &elf);
    }
    if (elf && status == DWARF_OK)
        file->shared = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (!file->shared && names_shared_file(file->sources.elf))
        file->status = DWARF_NO_SHARED_FILE;
    return status;
}

static void package_close(struct package *package)
{
    elf_end(package->elf);
    if (package->folder && package->fd >= 0)
        close(package->fd);
    scratch_remove(package->folder);
    *package = (struct package){0};
}

/* Writes a copy of `skeletons` beside a link to the package. */
static bool package_open(struct package *package, Elf *skeletons, const char *package_path)
{
    struct error ignored;
    if (!(package->folder = scratch_create(path_temporary_folder(), &ignored)))
        return false;
    size_t size = 0;
    const char *bytes = elf_rawfile(skeletons, &size);
    char *path = must_format("%s/skeletons", package->folder);
    char *link = must_format("%s.dwp", path);
    package->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (package->fd >= 0 && write_fully(package->fd, bytes, size) &&
        symlink(package_path, link) == 0)
        package->elf = elf_begin(package->fd, ELF_C_READ_MMAP, NULL);
    free(link);
    free(path);
    if (!package->elf)
        package_close(package);
    return package->elf;
}

static enum dwarf_status open_with_package(struct dwarf_file *file)
{
    enum dwarf_status status = dwarf_copy_load_all(file->copy, &file->elf);
    if (status == DWARF_OK && package_open(&file->package, file->elf, file->sources.package)) {
        file->elf = file->package.elf;
        dwarf_copy_close(file->copy);
        file->copy = NULL;
    }
    return status;
}

static enum dwarf_status open_units(struct dwarf_file *file)
{
    if (!file->sources.package && !needs_copy(file->elf, file->shared))
        return DWARF_OK;
    enum dwarf_status status = dwarf_copy_open(file->elf, &file->copy);
    if (status != DWARF_OK)
        return status;
    if (file->sources.package)
        return open_with_package(file);
    file->partial = true;
    return dwarf_copy_load_next(file->copy, BATCH_SIZE, &file->elf);
}

struct dwarf_file *dwarf_file_open(const struct dwarf_sources *sources)
{
    struct dwarf_file *file = must_calloc(1, sizeof *file);
    file->sources = *sources;
    file->elf = sources->plain ? sources->plain : sources->elf;
    file->size = dwarf_file_size(sources->elf);
    if (check(file, open_shared(file)) && check(file, open_units(file)))
        begin_dwarf(file);
    return file;
}

/* Gives back the pages of the file that were read in place. */
static void drop_section_pages(Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);)
        if (header.sh_type == SHT_PROGBITS && !(header.sh_flags & SHF_ALLOC))
            safe_mmap_drop_pages(elf_file_bytes(elf, header.sh_offset, header.sh_size),
                                 header.sh_size);
}

enum dwarf_status dwarf_file_close(struct dwarf_file *file)
{
    enum dwarf_status status = file->status;
    dwarf_end(file->dwarf);
    dwarf_end(file->shared);
    package_close(&file->package);
    dwarf_copy_close(file->copy);
    dwarf_copy_close(file->shared_copy);
    drop_section_pages(file->sources.elf);
    free(file);
    return status;
}

static bool start_batch(struct dwarf_file *file)
{
    end_dwarf(file);
    drop_section_pages(file->sources.plain ? file->sources.plain : file->sources.elf);
    file->batch_start = file->unit_start;
    return (!file->partial ||
            check(file, dwarf_copy_load_next(file->copy, BATCH_SIZE, &file->elf))) &&
           begin_dwarf(file);
}

/* Finds the root and the end of the unit at `unit_start`. */
static bool read_unit(struct dwarf_file *file, Dwarf_Die *unit)
{
    Dwarf_Off base = file->partial ? file->batch_start : 0, start = file->unit_start - base, end;
    size_t header_size;
    if (dwarf_next_unit(file->dwarf, start, &end, &header_size, NULL, NULL, NULL, NULL, NULL,
                        NULL) != 0 ||
        end <= start || end > file->size - base ||
        !dwarf_offdie(file->dwarf, start + header_size, unit))
        return check(file, DWARF_DAMAGED);
    file->unit_end = base + end;
    return true;
}

bool dwarf_file_next_unit(struct dwarf_file *file, Dwarf_Die *unit)
{
    file->unit_start = file->unit_end;
    return file->dwarf && file->unit_start < file->size &&
           (file->unit_start - file->batch_start < BATCH_SIZE || start_batch(file)) &&
           read_unit(file, unit);
}

/* As after link-time optimisation or dwz. The unit's abbreviations list every form that it uses. */
static bool refers_to_other_units(Dwarf_Die *unit)
{
    size_t length;
    for (Dwarf_Off offset = 0;; offset += length) {
        Dwarf_Abbrev *abbreviation = dwarf_getabbrev(unit, offset, &length);
        if (!abbreviation || abbreviation == DWARF_END_ABBREV)
            return false;
        unsigned form;
        for (size_t i = 0; dwarf_getabbrevattr(abbreviation, i, NULL, &form, NULL) == 0; i++)
            if (form == DW_FORM_ref_addr || form == DW_FORM_ref_sig8 || form == DW_FORM_indirect)
                return true;
    }
}

static bool load_all_units(struct dwarf_file *file, Dwarf_Die *unit)
{
    end_dwarf(file);
    file->partial = false;
    return check(file, dwarf_copy_load_all(file->copy, &file->elf)) && begin_dwarf(file) &&
           read_unit(file, unit);
}

static bool has_memory_for_unit(struct dwarf_file *file)
{
    if (file->unit_end <= file->checked_until)
        return true;
    file->checked_until = file->unit_end + CHECK_INTERVAL;
    return dwarf_memory_allows(MEMORY_PER_UNIT_BYTE * (file->unit_end - file->unit_start));
}

/* Whether something other than a regular file is at the path that these parts make. A part that
 * is absolute replaces those before it. */
static bool is_special_file(const char *base, const char *folder, const char *name)
{
    char *path = *name == '/' ? must_strdup(name)
                              : must_format("%s/%s/%s", *folder == '/' ? "" : base, folder, name);
    struct stat status;
    bool special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    free(path);
    return special;
}

/* With -gsplit-dwarf a unit is a skeleton, and its entries are in a .dwo file or in a .dwp package
 * of those. Replaces such a unit with the split one. False if that cannot be had. */
static bool enter_split_unit(Dwarf_Die *unit, const struct package *package)
{
    const char *name = attribute_text(unit, DW_AT_dwo_name);
    if (!name && !(name = attribute_text(unit, DW_AT_GNU_dwo_name)))
        return true;
    /* libdw would open a FIFO or a device too. */
    const char *folder = attribute_text(unit, DW_AT_comp_dir);
    const char *base = package->folder ? package->folder : ".";
    if (is_special_file(base, "", name) || (folder && is_special_file(base, folder, name)))
        return false;
    Dwarf_Die split;
    if (dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) != 0 || !split.addr)
        return false;
    *unit = split;
    return true;
}

bool dwarf_file_enter_unit(struct dwarf_file *file, Dwarf_Die *unit)
{
    if (file->partial && refers_to_other_units(unit) && !load_all_units(file, unit))
        return false;
    if (!has_memory_for_unit(file))
        return check(file, DWARF_NO_MEMORY);
    if (!enter_split_unit(unit, &file->package))
        file->status = file->sources.package ? DWARF_UNUSABLE_PACKAGE : DWARF_NO_SPLIT_FILE;
    return true;
}
