/* Has very many mappings, and some threads that nap in rest().
 *
 *     mapper data COUNT           pages of data
 *     mapper jit COUNT            pages of code that no file backs
 *     mapper code COUNT FILE      executable mappings of the file's first page
 *     mapper libraries COUNT FILE copies of the library, which it makes in the current folder
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "target.h"

static void check(int succeeded, const char *what)
{
    if (!succeeded) {
        perror(what);
        exit(1);
    }
}

/* Neighbours differ in their rights, or the kernel would merge them. */
static void map_pages(int count, int rights, int fd)
{
    int flags = MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0);
    for (int i = 0; i < count; i++)
        check(mmap(NULL, 1, rights | (i % 2 ? PROT_WRITE : 0), flags, fd, 0) != MAP_FAILED, "mmap");
}

static void load_copies(int count, int original)
{
    for (int i = 0; i < count; i++) {
        char path[32];
        snprintf(path, sizeof path, "./copy%d.so", i);
        int copy = creat(path, 0755);
        check(sendfile(copy, original, &(off_t){0}, 1 << 30) > 0, path);
        close(copy);
        check(dlopen(path, RTLD_NOW) != NULL, path);
    }
}

FRAME static void *rest(void *unused)
{
    for (;;)
        usleep(1000);
    return unused;
}

int main(int argc, char **argv)
{
    check(argc > 2, "arguments");
    int count = (int)strtol(argv[2], NULL, 10);
    int file = argc > 3 ? open(argv[3], O_RDONLY) : -1;
    if (strcmp(argv[1], "libraries") == 0)
        load_copies(count, file);
    else
        map_pages(count, PROT_READ | (strcmp(argv[1], "data") == 0 ? 0 : PROT_EXEC), file);
    for (int i = 0; i < 8; i++)
        start_thread_named("napper", rest, NULL);
    announce_ready();
    rest(NULL);
}
