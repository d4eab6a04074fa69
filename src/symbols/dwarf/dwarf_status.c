#include "symbols/dwarf/dwarf_status.h"

#include <stddef.h>

#include "target/free_memory.h"

enum {
    MEMORY_RESERVE = 32 << 20
};

const char *dwarf_status_text(enum dwarf_status status)
{
    static const char *const texts[] = {
        [DWARF_OK] = NULL,
        [DWARF_DAMAGED] = "has debug info that cannot be read, so names and lines may be missing",
        [DWARF_UNKNOWN_COMPRESSION] = "has debug info that is compressed with neither zlib nor "
                                      "zstd, so lines and inlined calls are missing",
        [DWARF_NO_MEMORY] = "has debug info that needs more memory than was free, so names and "
                            "lines may be missing",
        [DWARF_NO_SHARED_FILE] =
            "lacks the dwz file of its debug info, so inlined calls may be missing",
        [DWARF_NO_SPLIT_FILE] = "has split debug info whose .dwo or .dwp files are missing or "
                                "unreadable, so inlined calls are missing",
        [DWARF_UNUSABLE_PACKAGE] =
            "has a .dwp file that cannot be used, so inlined calls are missing; that takes "
            "elfutils 0.191 or later, a file of the same build, and room in TMPDIR",
    };
    return texts[status];
}

bool dwarf_memory_allows(uint64_t size)
{
    uint64_t room = memory_available();
    return room >= MEMORY_RESERVE && room - MEMORY_RESERVE >= size;
}
