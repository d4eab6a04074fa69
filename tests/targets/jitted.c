/* Runs code that it has generated, and names that in /tmp/perf-PID.map. For x86-64. */
#include <string.h>
#include <sys/mman.h>

#include "target.h"

typedef void callback(void);

/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const char machine_code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
static void (*generated)(callback *);
static volatile int going = 1;

static FRAME void spin(void)
{
    announce_ready();
    while (going)
        continue;
}

static FRAME void nap(void)
{
    prctl(PR_SET_NAME, "napper", 0, 0, 0); /* musl would need /proc for this */
    while (going)
        pause();
}

static FRAME void *enter(void *bottom)
{
    generated((callback *)bottom);
    return NULL;
}

int main(void)
{
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, machine_code, sizeof machine_code);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    generated = (void (*)(callback *))page;

    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (!map)
        return 1;
    fprintf(map, "%lx %zx script:hot loop\n", (unsigned long)page, sizeof machine_code);
    fclose(map);

    start_thread_named("napper", enter, (void *)nap);
    enter((void *)spin);
}
