/* Waits at the end of a known chain of calls, in the way that its arguments choose:
 *
 *     (none)          main, outer, folded (inlined), inner
 *     remap           the same, with the executable mapped a second time
 *     orphan          the same in another thread, once the main thread has ended
 *     jail FOLDER     the same after a chroot()
 *     signal          the same in a signal handler
 *     clock           spins in the vDSO
 *     jit             the same below generated code, which it lists in /tmp/perf-PID.map
 *     unlisted        the same without that list
 *     plugin FILE     the same below that library
 *     swap ONE TWO    loads each library in turn, and naps below it
 */
#include "target.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#ifndef INNER
#define INNER inner
#endif

#ifndef REST
#define REST pause
#endif

static volatile int steps;

FRAME static void INNER(void)
{
    announce_ready();
    while (steps >= 0)
        REST(); /* in inner */
}

__attribute__((always_inline)) static inline void folded(void)
{
    INNER(); /* in folded */
    steps++;
}

FRAME static void outer(void)
{
    folded(); /* in outer */
    steps++;
}

FRAME static void handler(int number)
{
    outer();
    steps += number;
}

FRAME static void *orphan(void *unused)
{
    char exe;
    while (readlink("/proc/self/exe", &exe, 1) > 0)
        usleep(1000);
    outer();
    return unused;
}

static void remap(void)
{
    struct stat status;
    int fd = open("/proc/self/exe", O_RDONLY);
    if (fd < 0 || fstat(fd, &status) != 0)
        abort();
    /* One lies below the real mapping, and one above. */
    size_t size = (size_t)status.st_size;
    if (mmap((void *)0x100000, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED ||
        mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) == MAP_FAILED)
        abort();
}

FRAME static void watch_clock(void)
{
    announce_ready();
    while (steps >= 0)
        time(NULL);
}

FRAME static void run_generated(int listed)
{
    /* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        abort();
    memcpy(page, code, sizeof code);
    if (listed) {
        char path[64];
        snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
        FILE *map = fopen(path, "w");
        if (!map)
            abort();
        unsigned long start = (unsigned long)page;
        fprintf(map, "%lx 100 stale\nnot an entry\n%lx 8 JS:*hot loop.js:1\n", start, start);
        fclose(map);
    }
    ((void (*)(void (*)(void)))page)(outer);
    steps++;
}

#ifndef WITHOUT_PLUGINS
FRAME static void visit(const char *path, void (*wait)(void))
{
    void *plugin = dlopen(path, RTLD_NOW);
    if (!plugin)
        abort();
    ((void (*)(void (*)(void)))dlsym(plugin, "plugin_enter"))(wait);
    dlclose(plugin);
}

FRAME static void nap_one(void)
{
    usleep(30000);
}

FRAME static void nap_two(void)
{
    usleep(30000);
}

static void swap(char **paths)
{
    announce_ready();
    while (steps >= 0) {
        visit(paths[0], nap_one);
        visit(paths[1], nap_two);
    }
}
#endif

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "remap") == 0)
        remap();
    if (strcmp(mode, "jail") == 0 && chroot(argv[2]) != 0)
        abort();

    if (strcmp(mode, "orphan") == 0) {
        start_thread_named("orphan", orphan, NULL);
        pthread_exit(NULL);
    } else if (strcmp(mode, "signal") == 0) {
        sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handler}, NULL);
        raise(SIGUSR2);
    } else if (strcmp(mode, "clock") == 0) {
        watch_clock();
    } else if (strcmp(mode, "jit") == 0 || strcmp(mode, "unlisted") == 0) {
        run_generated(*mode == 'j');
#ifndef WITHOUT_PLUGINS
    } else if (strcmp(mode, "plugin") == 0) {
        visit(argv[2], outer);
    } else if (strcmp(mode, "swap") == 0) {
        swap(argv + 2);
#endif
    } else {
        outer();
    }
    return 0;
}
