#include "symbols/packed_image.h"

#include <fcntl.h>
#include <string.h>

struct image_header {
    bool exists, has_descriptor, from_memory;
    uint64_t inode, offset, modified;
    size_t size;
    struct elf_signature signature;
};

void descriptor_pack(int fd, struct packet *packet)
{
    int copy = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    packet_put(packet, &(bool){copy >= 0}, sizeof(bool));
    if (copy >= 0)
        packet_put_fd(packet, copy);
}

int descriptor_unpack(struct packet *packet)
{
    bool exists;
    packet_take(packet, &exists, sizeof exists);
    return exists ? packet_take_fd(packet) : -1;
}

void image_pack(const struct image *image, struct packet *packet)
{
    struct image_header header;
    memset(&header, 0, sizeof header);
    if (image) {
        header.exists = true;
        header.has_descriptor = image->fd >= 0;
        header.from_memory = image->from_memory;
        header.inode = image->inode;
        header.offset = image->offset;
        header.modified = image->modified;
        header.size = image->size;
        header.signature = image->signature;
    }
    packet_put(packet, &header, sizeof header);
    if (!image)
        return;
    packet_put(packet, image->signature_bytes, image->signature.size);
    if (header.has_descriptor)
        descriptor_pack(image->fd, packet);
    else
        packet_put(packet, image->bytes, image->size);
}

static void *take_bytes(struct packet *packet, size_t size)
{
    void *bytes = size ? must_malloc(size) : NULL;
    packet_take(packet, bytes, size);
    return bytes;
}

struct image *image_unpack(struct packet *packet)
{
    struct image_header header;
    packet_take(packet, &header, sizeof header);
    if (!header.exists)
        return NULL;
    unsigned char *signature = take_bytes(packet, header.signature.size);
    int fd = header.has_descriptor ? descriptor_unpack(packet) : -1;
    Elf *elf = header.has_descriptor ? elf_file_read_at(fd, header.from_memory ? 0 : header.offset)
                                     : elf_file_adopt(take_bytes(packet, header.size), header.size);
    if (elf && !elf_file_bytes(elf, header.signature.offset, header.signature.size)) {
        elf_file_close(elf);
        elf = NULL;
    }
    struct image *image = image_new("", "", elf);
    image->fd = fd;
    image->from_memory = header.from_memory;
    image->inode = header.inode;
    image->offset = header.offset;
    image->modified = header.modified;
    image->signature = header.signature;
    image->signature_bytes = signature;
    if (!header.has_descriptor || fd >= 0)
        return image;
    image_free(image);
    return NULL;
}
