#include "symbols/elf/safe_mmap.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"

/* The signal handler walks these, so they are reused and never freed. */
struct slot {
    struct slot *next;
    _Atomic uintptr_t start; /* 0 in a free slot */
    _Atomic size_t size;
};

static struct slot *_Atomic slots;
static pthread_mutex_t slots_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction earlier_action;
static uintptr_t page_size;

static bool is_mapped(uintptr_t address)
{
    for (struct slot *slot = slots; slot; slot = slot->next) {
        uintptr_t start = slot->start;
        if (start && address - start < slot->size)
            return true;
    }
    return false;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    uintptr_t address = (uintptr_t)info->si_addr;
    if (info->si_code > 0 && is_mapped(address) &&
        mmap((void *)(address & ~(page_size - 1)), page_size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
        return;
    /* That handler must see who sent the signal, which raise() would hide. */
    if (earlier_action.sa_flags & SA_SIGINFO) {
        earlier_action.sa_sigaction(number, info, context);
        return;
    }
    sigaction(number, &earlier_action, NULL);
    raise(number);
}

static void catch_bus_errors(void)
{
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO}, before;
    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    if (sigaction(SIGBUS, &action, &before) == 0 && before.sa_sigaction != on_bus_error)
        earlier_action = before;
}

static struct slot *slot_of(uintptr_t start)
{
    struct slot *slot = slots;
    while (slot && slot->start != start)
        slot = slot->next;
    return slot;
}

void *safe_mmap(int fd, off_t offset, size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, offset);
    if (bytes == MAP_FAILED)
        return NULL;
    pthread_mutex_lock(&slots_lock);
    catch_bus_errors();
    struct slot *slot = slot_of(0);
    if (!slot) {
        slot = must_calloc(1, sizeof *slot);
        slot->next = slots;
        slots = slot;
    }
    slot->size = size;
    slot->start = (uintptr_t)bytes;
    pthread_mutex_unlock(&slots_lock);
    return bytes;
}

void safe_mmap_drop_pages(const void *bytes, size_t size)
{
    if (!is_mapped((uintptr_t)bytes))
        return;
    uintptr_t start = ((uintptr_t)bytes + page_size - 1) & ~(page_size - 1);
    uintptr_t end = ((uintptr_t)bytes + size) & ~(page_size - 1);
    if (start < end)
        madvise((void *)start, end - start, MADV_DONTNEED);
}

void safe_mmap_free(void *bytes)
{
    pthread_mutex_lock(&slots_lock);
    struct slot *slot = bytes ? slot_of((uintptr_t)bytes) : NULL;
    if (slot) {
        slot->start = 0;
        munmap(bytes, slot->size);
    } else {
        free(bytes);
    }
    pthread_mutex_unlock(&slots_lock);
}
