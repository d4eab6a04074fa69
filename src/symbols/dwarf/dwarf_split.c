#include "symbols/dwarf/dwarf_split.h"

#include <dwarf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/outfile.h"
#include "symbols/dwarf/dwarf_scope.h"

static bool link_package(const char *path, const char *package_path)
{
    char *link = must_format("%s.dwp", path);
    bool linked = symlink(package_path, link) == 0;
    free(link);
    return linked;
}

bool dwarf_package_open(struct dwarf_package *package, Elf *skeletons, const char *package_path)
{
    struct error ignored;
    if (!(package->folder = scratch_create(path_temporary_folder(), &ignored)))
        return false;
    size_t size = 0;
    const char *bytes = elf_rawfile(skeletons, &size);
    char *path = must_format("%s/skeletons", package->folder);
    package->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (package->fd >= 0 && write_fully(package->fd, bytes, size) &&
        link_package(path, package_path))
        package->elf = elf_begin(package->fd, ELF_C_READ_MMAP, NULL);
    free(path);
    if (!package->elf)
        dwarf_package_close(package);
    return package->elf;
}

void dwarf_package_close(struct dwarf_package *package)
{
    elf_end(package->elf);
    if (package->folder && package->fd >= 0)
        close(package->fd);
    scratch_remove(package->folder);
    *package = (struct dwarf_package){0};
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

bool dwarf_split_enter(Dwarf_Die *unit, const struct dwarf_package *package)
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
