#include "gdb/core_trim.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CHUNK = 1 << 20
};

static bool is_hole(const Elf64_Phdr *segment, const struct core_plan *plan)
{
    for (size_t i = 0; segment->p_type == PT_LOAD && i < plan->untouched_count; i++)
        if (segment->p_vaddr == plan->untouched[i].start &&
            segment->p_filesz == plan->untouched[i].end - plan->untouched[i].start)
            return true;
    return false;
}

static bool write_at(int fd, const void *bytes, size_t length, uint64_t offset)
{
    errno = ENOSPC; /* what a short write means */
    return pwrite(fd, bytes, length, (off_t)offset) == (ssize_t)length;
}

static bool move_down(int fd, uint64_t from, uint64_t to, uint64_t length)
{
    char *chunk = must_malloc(CHUNK);
    bool moved = true;
    for (uint64_t done = 0; moved && from != to && done < length; done += CHUNK) {
        size_t step = length - done < CHUNK ? (size_t)(length - done) : CHUNK;
        moved = pread(fd, chunk, step, (off_t)(from + done)) == (ssize_t)step &&
                write_at(fd, chunk, step, to + done);
    }
    free(chunk);
    return moved;
}

static int by_offset(const void *left, const void *right, void *segments)
{
    uint64_t a = ((const Elf64_Phdr *)segments)[*(const size_t *)left].p_offset;
    uint64_t b = ((const Elf64_Phdr *)segments)[*(const size_t *)right].p_offset;
    return (a > b) - (a < b);
}

/* Returns the file's new length, or 0 on failure. */
static uint64_t pack(int fd, Elf64_Phdr *segments, size_t count, const struct core_plan *plan)
{
    size_t *order = must_calloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_offset, segments);

    uint64_t removed = 0;
    uint64_t end = 0;
    bool moved = true;
    for (size_t i = 0; moved && i < count; i++) {
        Elf64_Phdr *segment = &segments[order[i]];
        uint64_t old_offset = segment->p_offset;
        segment->p_offset -= removed;
        if (is_hole(segment, plan)) {
            removed += segment->p_filesz;
            segment->p_filesz = 0;
        }
        moved = move_down(fd, old_offset, segment->p_offset, segment->p_filesz);
        if (segment->p_filesz)
            end = segment->p_offset + segment->p_filesz;
    }
    free(order);
    return moved ? end : 0;
}

bool core_trim(int fd, const struct core_plan *plan, struct error *error)
{
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return error_set(error, "what gdb wrote is not a core");
    /* These stay sparse: a 32-bit core, which is small; a remote one in the other byte order; and
     * one with so many segments that it needs its section headers. */
    int byte_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != byte_order ||
        header.e_phnum == PN_XNUM)
        return true;

    size_t size = header.e_phnum * sizeof(Elf64_Phdr);
    Elf64_Phdr *segments = must_malloc(size);
    bool done = pread(fd, segments, size, (off_t)header.e_phoff) == (ssize_t)size;
    bool has_holes = false;
    for (size_t i = 0; done && i < header.e_phnum; i++)
        has_holes |= is_hole(&segments[i], plan);

    if (has_holes) {
        /* Section headers only repeat the segments, and the kernel writes none. */
        header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
        uint64_t length = pack(fd, segments, header.e_phnum, plan);
        done = length && write_at(fd, &header, sizeof header, 0) &&
               write_at(fd, segments, size, header.e_phoff) && ftruncate(fd, (off_t)length) == 0;
    }
    if (!done)
        error_errno(error, "cannot finish the core");
    free(segments);
    return done;
}
