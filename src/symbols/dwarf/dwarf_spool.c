#include "symbols/dwarf/dwarf_spool.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "symbols/dwarf/dwarf_copy.h"
#include "symbols/elf/elf_file.h"

enum {
    MOST_OF_ROOM = 4 /* a copy takes at most one part in so many of what is free */
};

/* Not /tmp, which is often in memory. */
static const char *spool_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

static int open_unlinked(const char *folder)
{
    char *path = must_format("%s/wallprof-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

/* The target may need the same disk or memory. Sets errno. */
static bool has_room(int fd, uint64_t size)
{
    struct statfs disk;
    if (fstatfs(fd, &disk) != 0)
        return false;
    bool fits = size <= (uint64_t)disk.f_bavail * (uint64_t)disk.f_bsize / MOST_OF_ROOM &&
                (disk.f_type != TMPFS_MAGIC || dwarf_memory_allows(size * MOST_OF_ROOM));
    errno = fits ? 0 : ENOSPC;
    return fits;
}

/* Under a limit on address space, the mapping may leave too little to read it. Sets errno. */
static Elf *map_copy(int fd)
{
    Elf *elf = elf_file_read(fd);
    if (elf && dwarf_memory_allows(0))
        return elf;
    elf_file_close(elf);
    errno = ENOMEM;
    return NULL;
}

Elf *dwarf_spool(Elf *source, const char *name)
{
    static bool has_told;
    uint64_t size = source && dwarf_is_compressed(source) ? dwarf_copy_size(source) : 0;
    if (!size)
        return NULL;
    int fd = open_unlinked(spool_folder());
    Elf *elf = fd >= 0 && has_room(fd, size) && dwarf_copy_write(source, fd) ? map_copy(fd) : NULL;
    if (!elf && errno && !has_told) {
        message("cannot keep the debug info of %s (%s) in %s, so it is decompressed for each file: "
                "%s; set TMPDIR to a folder with %d times that room",
                name, text_size(size).text, spool_folder(), strerror(errno), MOST_OF_ROOM);
        has_told = true;
    }
    if (fd >= 0)
        close(fd);
    return elf;
}
