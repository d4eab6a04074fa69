#include "gdb/gcore.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gdb/commands.h"
#include "target/core_size.h"

/* How long a local core may go without growing. */
#define STALL_LIMIT (30 * SECOND)
#define CHUNK ((size_t)1 << 20)
#define MAX_ATTACHES 3

struct dump {
    int fd, wake_fd;
    int64_t stall_limit;
    struct core_plan plan;
};

static bool is_hole(const Elf64_Phdr *segment, const struct core_plan *plan)
{
    for (size_t i = 0; segment->p_type == PT_LOAD && i < plan->untouched_count; i++)
        if (segment->p_vaddr == plan->untouched[i].start &&
            segment->p_filesz == plan->untouched[i].end - plan->untouched[i].start)
            return true;
    return false;
}

static bool write_at(int fd, const void *bytes, size_t length, uint64_t offset)
{
    errno = ENOSPC; /* what a short write means */
    return pwrite(fd, bytes, length, (off_t)offset) == (ssize_t)length;
}

static bool move_down(int fd, uint64_t from, uint64_t to, uint64_t length)
{
    char *chunk = must_malloc(CHUNK);
    bool moved = true;
    for (uint64_t done = 0; moved && from != to && done < length; done += CHUNK) {
        size_t step = length - done < CHUNK ? (size_t)(length - done) : CHUNK;
        moved = pread(fd, chunk, step, (off_t)(from + done)) == (ssize_t)step &&
                write_at(fd, chunk, step, to + done);
    }
    free(chunk);
    return moved;
}

static int by_offset(const void *left, const void *right, void *segments)
{
    uint64_t a = ((const Elf64_Phdr *)segments)[*(const size_t *)left].p_offset;
    uint64_t b = ((const Elf64_Phdr *)segments)[*(const size_t *)right].p_offset;
    return (a > b) - (a < b);
}

/* Returns the file's new length, or 0 on failure. */
static uint64_t pack(int fd, Elf64_Phdr *segments, size_t count, const struct core_plan *plan)
{
    size_t *order = must_calloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_offset, segments);

    uint64_t removed = 0;
    uint64_t end = 0;
    bool moved = true;
    for (size_t i = 0; moved && i < count; i++) {
        Elf64_Phdr *segment = &segments[order[i]];
        uint64_t old_offset = segment->p_offset;
        segment->p_offset -= removed;
        if (is_hole(segment, plan)) {
            removed += segment->p_filesz;
            segment->p_filesz = 0;
        }
        moved = move_down(fd, old_offset, segment->p_offset, segment->p_filesz);
        if (segment->p_filesz)
            end = segment->p_offset + segment->p_filesz;
    }
    free(order);
    return moved ? end : 0;
}

/* Whether it has threads and memory, and the file reaches to the end of both. */
static bool is_complete(int fd, const Elf64_Phdr *segments, size_t count,
                        const struct core_plan *plan)
{
    uint64_t length = (uint64_t)lseek(fd, 0, SEEK_END);
    bool has_notes = false, has_memory = false;
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (!segment->p_filesz || is_hole(segment, plan))
            continue;
        if (segment->p_offset + segment->p_filesz > length)
            return false;
        has_notes |= segment->p_type == PT_NOTE;
        has_memory |= segment->p_type == PT_LOAD;
    }
    return has_notes && has_memory;
}

/* Removes the holes that untouched mappings leave: a sparse file of terabytes could not be copied.
 * The mappings stay listed, with no bytes, as in the kernel's own cores. */
static bool trim(int fd, const struct core_plan *plan, struct error *error)
{
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return error_set(error, "what gdb wrote is not a core");
    /* These stay sparse: a 32-bit core, which is small; a remote one in the other byte order; and
     * one with so many segments that it needs its section headers. */
    int byte_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != byte_order ||
        header.e_phnum == PN_XNUM)
        return true;

    size_t size = header.e_phnum * sizeof(Elf64_Phdr);
    Elf64_Phdr *segments = must_malloc(size);
    if (pread(fd, segments, size, (off_t)header.e_phoff) != (ssize_t)size ||
        !is_complete(fd, segments, header.e_phnum, plan)) {
        free(segments);
        return error_set(error, "what gdb wrote is only part of a core");
    }
    bool done = true, has_holes = false;
    for (size_t i = 0; i < header.e_phnum; i++)
        has_holes |= is_hole(&segments[i], plan);

    if (has_holes) {
        /* Section headers only repeat the segments, and the kernel writes none. */
        header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
        uint64_t length = pack(fd, segments, header.e_phnum, plan);
        done = length && write_at(fd, &header, sizeof header, 0) &&
               write_at(fd, segments, size, header.e_phoff) && ftruncate(fd, (off_t)length) == 0;
    }
    if (!done)
        error_errno(error, "cannot finish the core");
    free(segments);
    return done;
}

static bool open_dump(struct dump *dump, const char *path, struct error *error)
{
    dump->fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    return dump->fd >= 0 || error_errno(error, "cannot open %s", path);
}

/* `status` is the outcome so far. Call it once the target runs again, as trimming takes time. */
static bool close_dump(struct dump *dump, enum gdb_status status, struct error *error)
{
    if (status == GDB_TARGET_ENDED)
        error_set(error, "the target has ended");
    bool written = status == GDB_OK && trim(dump->fd, &dump->plan, error);
    free(dump->plan.untouched);
    close(dump->fd);
    return written;
}

/* Older gdbs read every byte of a reservation, which takes hours and builds page tables in the
 * target. They do not read what is marked as write-only, and leave a hole in the file instead. */
static enum mi_status mark_unreadable(struct mi_connection *gdb, const struct core_plan *plan)
{
    int64_t deadline = clock_now() + ANSWER_LIMIT;
    enum mi_status status = mi_console(gdb, deadline, NULL, "set mem inaccessible-by-default off");
    for (size_t i = 0; status == MI_OK && i < plan->untouched_count; i++)
        status = mi_console(gdb, deadline, NULL, "mem %#" PRIx64 " %#" PRIx64 " wo",
                            plan->untouched[i].start, plan->untouched[i].end);
    return status;
}

/* The target must be paused. With MI_ERROR it sets `error`. */
static enum mi_status run_gcore(struct mi_connection *gdb, const struct events *events,
                                const struct dump *dump, struct error *error)
{
    enum mi_status status = mark_unreadable(gdb, &dump->plan);
    if (status == MI_OK && clock_wait(0, dump->wake_fd))
        return MI_WOKEN;
    if (status == MI_OK)
        status = gdb_write_file(gdb, "gcore", dump->fd, dump->stall_limit, dump->wake_fd);
    if (!gdb_answered(status))
        return status;
    if (status == MI_ERROR || events->core_is_damaged) {
        error_set(error, "gdb could not write it: %s",
                  status == MI_ERROR ? mi_message(gdb) : "the disk may be full");
        status = MI_ERROR;
    }
    /* The core is written, and no stack is in those mappings. The detach finds a failed gdb. */
    mi_ignore(mi_console(gdb, clock_now() + ANSWER_LIMIT, NULL, "delete mem"));
    return status;
}

static enum gdb_status dump_and_detach(struct session *session, struct dump *dump,
                                       struct error *error)
{
    dump->plan = process_core_plan(session->config.pid);
    enum mi_status status = run_gcore(session->gdb, &session->events, dump, error);
    if (status == MI_WOKEN) {
        error_set(error, "interrupted");
        session_abort(session, error);
        return GDB_FAILED;
    }
    if (!gdb_answered(status))
        return session_fail(session, status, error);
    /* gdb writes zeros for the memory that it cannot read, and reports success. */
    bool was_killed = !process_lives(session->config.pid, session->birth);
    /* If this fails, gdb was killed and the target continued, or release_confirm() reports it. */
    struct error ignored;
    gdb_ignore(session_detach(session, &ignored));
    if (was_killed)
        return GDB_TARGET_ENDED;
    return status == MI_OK ? GDB_OK : GDB_FAILED;
}

bool gcore_of_session(struct session *session, const char *path, int wake_fd, struct error *error)
{
    struct dump dump = {.wake_fd = wake_fd, .stall_limit = STALL_LIMIT};
    if (!open_dump(&dump, path, error))
        return false;
    enum gdb_status status = GDB_RETRY;
    for (int tries = 0; status == GDB_RETRY && tries < MAX_ATTACHES; tries++)
        status = session_pause(session, session->config.pid, error);
    if (status == GDB_OK)
        status = dump_and_detach(session, &dump, error);
    return close_dump(&dump, status, error);
}

bool gcore_of_process(const struct gdb_config *config, const char *path, int wake_fd,
                      struct error *error)
{
    struct session session;
    bool written = session_open(&session, config, NULL, error) &&
                   gcore_of_session(&session, path, wake_fd, error);
    session_close(&session);
    return written;
}

static enum gdb_status dump_and_detach_remote(struct gdbserver *server, struct dump *dump,
                                              struct error *error)
{
    /* Without smaps, gdb reads every mapping: slower, but as complete. */
    gdbserver_read(server, "/proc/%d/smaps", server->config.pid);
    /* coredump_filter is not needed: it is harmless to mark a mapping that gdb leaves out. */
    dump->plan = core_plan_from_smaps(buffer_text(&server->text), ULONG_MAX);
    bool written =
        server->link == MI_OK &&
        gdbserver_succeeded(server, run_gcore(server->gdb, &server->events, dump, error));
    return gdbserver_resume(server, error) && written ? GDB_OK : GDB_FAILED;
}

bool gcore_of_remote(struct gdbserver *server, const char *path, int wake_fd, struct error *error)
{
    struct dump dump = {.wake_fd = wake_fd, .stall_limit = GDBSERVER_LIMIT};
    if (!open_dump(&dump, path, error))
        return false;
    enum gdb_status status = gdbserver_pause(server, error);
    if (status == GDB_OK)
        status = dump_and_detach_remote(server, &dump, error);
    return close_dump(&dump, status, error);
}
