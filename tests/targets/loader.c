/* Waits below code that is not mapped as a loader would map it:
 *
 *     anonymous | memfd       its own code, moved to such memory, as is done for huge pages
 *     page                    the same for one page of it
 *     foreign                 x86-64 code of its own making, put in the place of a page of its own
 *     archive FILE OFFSET...  the entry points of the libraries at these offsets, one below the
 * other
 */
#include "target.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MOST_LIBRARIES = 8
};

typedef void entry_point(void (*wait)(void));

static entry_point *entries[MOST_LIBRARIES];
static int entry_count, entered;
static uintptr_t page_size;

/* Holds at least one whole page, of any size, that nothing runs. */
extern char spare_code[];
__asm__(
    ".text\n.type spare_code, %function\nspare_code: .fill 0x20000\n.size spare_code, 0x20000\n");

FRAME static void wait_for_job(void)
{
    if (entered < entry_count)
        entries[entered++](wait_for_job);
    announce_ready();
    while (entered >= 0)
        pause();
}

static void *must_map(uintptr_t address, size_t size, int protection, int flags, int fd,
                      off_t offset)
{
    void *memory = mmap((void *)address, size, protection, flags, fd, offset);
    if (memory == MAP_FAILED)
        abort();
    return memory;
}

static void replace_code(uintptr_t start, size_t size, const void *bytes, size_t length, int fd)
{
    if (fd >= 0 && ftruncate(fd, (off_t)size) != 0)
        abort();
    void *copy = must_map(0, size, PROT_READ | PROT_WRITE,
                          fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
    memcpy(copy, bytes, length);
    if (mprotect(copy, size, PROT_READ | PROT_EXEC) != 0 ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)start) == MAP_FAILED)
        abort();
}

static void move_code(const char *how)
{
    unsigned long start = 0, end = 0, here = (unsigned long)wait_for_job;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (end <= here)
        if (fscanf(maps, "%lx-%lx%*[^\n]", &start, &end) != 2)
            abort();
    fclose(maps);
    if (strcmp(how, "page") == 0) {
        start = here & -page_size;
        end = start + page_size;
    }
    replace_code(start, end - start, (void *)start, end - start,
                 strcmp(how, "memfd") == 0 ? memfd_create("text", 0) : -1);
}

static entry_point *make_foreign_code(void)
{
    /* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    uintptr_t start = ((uintptr_t)spare_code + page_size - 1) & -page_size;
    replace_code(start, page_size, code, sizeof code, -1);
    return (entry_point *)start;
}

/* For a small library that needs no relocation. */
static entry_point *load_member(int fd, off_t offset)
{
    Elf64_Ehdr *header = must_map(0, page_size, PROT_READ, MAP_PRIVATE, fd, offset);
    const Elf64_Phdr *segments = (const void *)((const char *)header + header->e_phoff);
    uintptr_t bias = (uintptr_t)must_map(0, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        uintptr_t skew = segment->p_vaddr % page_size;
        int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
                         (segment->p_flags & PF_W ? PROT_WRITE : 0);
        if (segment->p_type == PT_LOAD)
            must_map(bias + segment->p_vaddr - skew, segment->p_memsz + skew, protection,
                     MAP_PRIVATE | MAP_FIXED, fd, offset + (off_t)(segment->p_offset - skew));
    }
    entry_point *entry = (entry_point *)(bias + header->e_entry);
    munmap(header, page_size);
    return entry;
}

int main(int argc, char **argv)
{
    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    if (strcmp(argv[1], "archive") == 0) {
        int fd = open(argv[2], O_RDONLY);
        for (int i = 3; i < argc && entry_count < MOST_LIBRARIES; i++)
            entries[entry_count++] = load_member(fd, atol(argv[i]));
    } else if (strcmp(argv[1], "foreign") == 0) {
        entries[entry_count++] = make_foreign_code();
    } else {
        move_code(argv[1]);
    }
    wait_for_job();
    return 0;
}
