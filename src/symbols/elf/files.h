/* Opens files at untrusted paths, such as those that the target has chosen. */
#ifndef WALLPROF_SYMBOLS_ELF_FILES_H
#define WALLPROF_SYMBOLS_ELF_FILES_H

/* As a root: the one that we see ourselves. */
#define OUR_ROOT (-1)

/* Opens a regular file for reading, or returns -1. A device or FIFO is never opened. `root` is
 * OUR_ROOT or a descriptor of another root folder, which symbolic links do not leave. */
int file_open_regular(int root, const char *path);

/* Likewise, an O_PATH descriptor of any kind of file, which is not touched. */
int file_locate(int root, const char *path);

#endif
