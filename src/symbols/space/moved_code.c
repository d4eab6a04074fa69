#include "symbols/space/moved_code.h"

#include <string.h>

#include "target/process.h"

enum {
    /* So many pieces are compared, spread over the code. All of it would take milliseconds. */
    PIECES = 16,
    PIECE_SIZE = 256,
};

size_t moved_code_neighbours(const struct maps *maps, const struct mapping *code,
                             const struct mapping *neighbours[MOST_NEIGHBOURS])
{
    size_t count = 0, at = (size_t)(code - maps->mappings);
    for (size_t distance = 1; distance <= MOST_NEIGHBOURS / 2; distance++) {
        size_t candidates[] = {at - distance, at + distance};
        for (size_t i = 0; i < 2; i++) {
            const struct mapping *near =
                candidates[i] < maps->count ? &maps->mappings[candidates[i]] : NULL;
            if (near && near->inode && !mapping_same_file(near, code))
                neighbours[count++] = near;
        }
    }
    return count;
}

static bool has_same_bytes(pid_t tid, uint64_t address, const unsigned char *bytes, uint64_t size)
{
    unsigned char found[PIECE_SIZE];
    size_t length = size < PIECE_SIZE ? (size_t)size : PIECE_SIZE;
    for (uint64_t i = 0; i < PIECES; i++) {
        uint64_t at = (size - length) * i / (PIECES - 1);
        if (process_read_memory(tid, address + at, found, length) != length ||
            memcmp(found, bytes + at, length) != 0)
            return false;
    }
    return true;
}

static bool place_with_bias(const struct image *image, pid_t tid, const struct mapping *code,
                            uint64_t bias, struct placement *placement)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
        uint64_t start = bias + segment.p_vaddr, end = start + segment.p_filesz;
        uint64_t from = start > code->start ? start : code->start;
        uint64_t to = end < code->end ? end : code->end;
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) || from >= to)
            continue;
        uint64_t offset = segment.p_offset + (from - start),
                 signature = bias + image->signature.address;
        const unsigned char *bytes = elf_file_bytes(image->elf, offset, to - from);
        if (!bytes || !image_is_at(image, tid, signature) ||
            !has_same_bytes(tid, from, bytes, to - from))
            continue;
        uint64_t before = from - code->start;
        *placement = (struct placement){
            .bias = bias, .offset = offset > before ? offset - before : 0, .signature = signature};
        return true;
    }
    return false;
}

bool moved_code_place(const struct image *image, pid_t tid, const struct mapping *code,
                      const struct mapping *neighbour, struct placement *placement)
{
    if (image->device != neighbour->device || image->inode != neighbour->inode ||
        neighbour->offset < image->offset || !image_is_intact(image))
        return false;
    /* Segments can share a page of the file, so each that the neighbour may be is tried. */
    uint64_t start = neighbour->offset - image->offset;
    uint64_t end = start + (neighbour->end - neighbour->start);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
        uint64_t bias = neighbour->start - start - (segment.p_vaddr - segment.p_offset);
        if (segment.p_type == PT_LOAD && segment.p_offset < end &&
            start < segment.p_offset + segment.p_filesz &&
            place_with_bias(image, tid, code, bias, placement))
            return true;
    }
    return false;
}
