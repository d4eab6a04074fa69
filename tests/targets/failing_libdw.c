/* To be preloaded into wallprof. $FAILURE says what goes wrong while it names addresses:
 *   crash, memory, hang   when DWARF is opened; "hang" writes its pid to the file "hanging"
 *   early                 a crash before that, when a debug file is first sought */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int failure_is(const char *name)
{
    const char *failure = getenv("FAILURE");
    return failure && strcmp(failure, name) == 0;
}

static void hang(void)
{
    FILE *file = fopen("hanging", "we");
    if (!file || fprintf(file, "%d\n", getpid()) < 0 || fclose(file) != 0)
        abort();
    for (;;)
        pause();
}

void *dwarf_begin_elf(void *elf, int command, void *group);
void *dwarf_begin_elf(void *elf, int command, void *group)
{
    if (failure_is("crash"))
        abort();
    if (failure_is("memory"))
        exit(EXIT_FAILURE); /* as libdw does */
    if (failure_is("hang"))
        hang();
    void *(*real)(void *, int, void *) = dlsym(RTLD_NEXT, "dwarf_begin_elf");
    return real(elf, command, group);
}

const char *dwelf_elf_gnu_debuglink(void *elf, void *checksum);
const char *dwelf_elf_gnu_debuglink(void *elf, void *checksum)
{
    if (failure_is("early"))
        abort();
    const char *(*real)(void *, void *) = dlsym(RTLD_NEXT, "dwelf_elf_gnu_debuglink");
    return real(elf, checksum);
}
