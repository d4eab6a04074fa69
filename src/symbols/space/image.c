#include "symbols/space/image.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct image *image_new(const char *path, const char *build_id, Elf *elf)
{
    struct image *image = must_calloc(1, sizeof *image);
    image->path = must_strdup(path);
    image->build_id = build_id ? must_strdup(build_id) : elf_file_build_id(elf);
    image->elf = elf;
    image->bytes = elf ? elf_rawfile(elf, &image->size) : NULL;
    return image;
}

void image_free(struct image *image)
{
    if (!image)
        return;
    for (size_t i = DERIVED_KINDS; i-- > 0;)
        if (image->derived[i].data)
            image->derived[i].free(image->derived[i].data);
    elf_file_close(image->elf);
    free(image->path);
    free(image->build_id);
    free(image->signature_bytes);
    free(image);
}

bool image_is_intact(const struct image *image)
{
    return !image->signature_bytes || memcmp(image->bytes + image->signature.offset,
                                             image->signature_bytes, image->signature.size) == 0;
}

Elf *image_new_handle(const struct image *image)
{
    return elf_memory(image->bytes, image->size);
}
