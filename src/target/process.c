#include "target/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/outfile.h"

bool tid_list_has(const struct tid_list *list, pid_t tid)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->ids[i] == tid)
            return true;
    return false;
}

static bool list_ids(const char *path, struct tid_list *list)
{
    list->count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid > 0)
            ARRAY_PUSH(list->ids, list->count, list->capacity, tid);
    }
    closedir(folder);
    return true;
}

bool process_list_threads(pid_t pid, struct tid_list *list)
{
    return list_ids(task_path(pid, "task").text, list) && list->count > 0;
}

bool process_list_all(struct tid_list *list)
{
    return list_ids("/proc", list);
}

pid_t process_find_thread(pid_t pid, bool (*test)(pid_t pid, pid_t tid))
{
    struct tid_list threads = {0};
    pid_t found = 0;
    process_list_threads(pid, &threads);
    for (size_t i = 0; i < threads.count && !found; i++)
        if (test(pid, threads.ids[i]))
            found = threads.ids[i];
    free(threads.ids);
    return found;
}

static bool is_kernel_worker(pid_t pid, pid_t tid)
{
    struct thread_stat stat;
    return thread_read_stat(pid, tid, &stat) && stat.kernel_worker;
}

pid_t process_find_kernel_worker(pid_t pid)
{
    return process_find_thread(pid, is_kernel_worker);
}

static bool is_alive(pid_t pid, pid_t tid)
{
    struct thread_stat stat;
    return thread_read_stat(pid, tid, &stat) && !stat.exiting;
}

pid_t process_live_thread(pid_t pid)
{
    if (is_alive(pid, pid))
        return pid;
    pid_t live = process_find_thread(pid, is_alive);
    /* A thread that calls exec takes over the main thread's id, and may have done so by now. */
    return !live && is_alive(pid, pid) ? pid : live;
}

uint64_t process_birth(pid_t pid)
{
    struct thread_stat stat;
    return thread_read_stat(pid, pid, &stat) ? stat.birth + 1 : 0;
}

bool process_descends_from(pid_t pid, pid_t ancestor)
{
    struct thread_stat stat;
    for (int depth = 0; depth < PROCESS_MOST_ANCESTORS && thread_read_stat(pid, pid, &stat);
         depth++)
        if ((pid = stat.parent) == ancestor)
            return true;
    return false;
}

uint64_t process_ticks_now(void)
{
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    long ticks = sysconf(_SC_CLK_TCK);
    return (uint64_t)(uptime.tv_sec * ticks + uptime.tv_nsec / (1000000000 / ticks)) + 1;
}

bool process_refuses_signals(pid_t pid)
{
    return kill(pid, 0) != 0 && errno == EPERM;
}

bool process_lives(pid_t pid, uint64_t birth)
{
    return process_birth(pid) == birth && process_live_thread(pid);
}

char *process_program_path(pid_t tid)
{
    char path[PATH_MAX];
    ssize_t length = readlink(task_path(tid, "exe").text, path, sizeof path);
    return length > 0 ? must_strndup(path, (size_t)length) : must_strdup("");
}

bool process_has_own_capability(int capability)
{
    struct task_status status;
    return task_read_status(getpid(), &status) && (status.capabilities >> capability & 1);
}

/* Whether a command line of one string is only the program, rather than a title. */
static bool is_program(const char *line, const char *name)
{
    bool may_be_path = !strchr(line, ' ') || *line == '/' || *line == '.';
    return may_be_path && strncmp(path_leaf(line), name, PROCESS_NAME_LENGTH) == 0;
}

char *process_title(pid_t pid, const char *name, bool *retitled)
{
    struct buffer line = {0};
    /* A main thread that has exited shows none. */
    if (task_read_file(pid, "cmdline", &line) && !line.length)
        task_read_file(process_live_thread(pid), "cmdline", &line);
    while (line.length && line.data[line.length - 1] == '\0')
        line.length--;
    *retitled =
        line.length && !memchr(line.data, '\0', line.length) && !is_program(line.data, name);
    while (*retitled && line.length && line.data[line.length - 1] == ' ')
        buffer_truncate(&line, line.length - 1);
    for (size_t i = 0; i < line.length; i++)
        if (line.data[i] == '\0')
            line.data[i] = ' ';
    return buffer_take(&line);
}

char *process_command_line(pid_t pid)
{
    return process_title(pid, "", &(bool){false});
}

static size_t read_through_proc(pid_t tid, uint64_t address, void *out, size_t length)
{
    int fd = open(task_path(tid, "mem").text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t got = pread(fd, out, length, (off_t)address);
    close(fd);
    return got > 0 ? (size_t)got : 0;
}

size_t process_read_memory(pid_t tid, uint64_t address, void *out, size_t length)
{
    struct iovec here = {.iov_base = out, .iov_len = length};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
    struct iovec there = {.iov_base = (void *)(uintptr_t)address, .iov_len = length};
    ssize_t got = process_vm_readv(tid, &here, 1, &there, 1, 0);
    if (got >= 0)
        return (size_t)got;
    /* Some sandboxes forbid the call, yet allow the file. */
    return errno == ENOSYS || errno == EPERM ? read_through_proc(tid, address, out, length) : 0;
}
