/* File mappings that survive the truncation of their file. */
#ifndef WALLPROF_SYMBOLS_ELF_SAFE_MMAP_H
#define WALLPROF_SYMBOLS_ELF_SAFE_MMAP_H

#include <stddef.h>
#include <sys/types.h>

/* A private, writable mapping of the file, or NULL. Pages that the file loses read as zeros,
 * where they would raise SIGBUS. */
void *safe_mmap(int fd, off_t offset, size_t size);

/* Gives back the memory of the whole pages among these bytes, if safe_mmap() made them. They
 * are read from the file again when they are next used. */
void safe_mmap_drop_pages(const void *bytes, size_t size);

/* Takes a result of safe_mmap() or of malloc(). */
void safe_mmap_free(void *bytes);

#endif
