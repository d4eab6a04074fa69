#include "engine/native/task_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/hash.h"

enum {
    SPARE_DESCRIPTORS = 48, /* for the rest of wallprof */
    MAX_DESCRIPTORS = 1 << 16
};

static const char *const file_names[TASK_FILE_COUNT] = {
    [TASK_SCHEDSTAT] = "schedstat",
    [TASK_STATUS] = "status",
    [TASK_STAT] = "stat",
    [TASK_SYSCALL] = "syscall",
    [TASK_STACK] = "stack",
    [TASK_WCHAN] = "wchan",
    [TASK_IO] = "io",
};

/* Counted over all targets, since they share the limit. */
static size_t kept_descriptors;

bool task_dir_open(struct task_dir *dir, pid_t pid)
{
    struct task_path path = task_path(pid, "task");
    *dir = (struct task_dir){.fd = open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                             .stamp_file = TASK_SCHEDSTAT};
    if (dir->fd < 0)
        return false;

    rlim_t limit = descriptors_raise_limit();
    rlim_t usable = limit < MAX_DESCRIPTORS ? limit : MAX_DESCRIPTORS;
    rlim_t taken = (rlim_t)dir->fd + SPARE_DESCRIPTORS;
    dir->max_kept = usable > taken ? usable - taken : 0;
    return true;
}

size_t task_dir_count(struct task_dir *dir)
{
    struct stat status;
    dir->count = fstat(dir->fd, &status) == 0 && status.st_nlink > 2 ? status.st_nlink - 2 : 0;
    return dir->count;
}

void task_files_init(struct task_files *files, pid_t tid)
{
    *files = (struct task_files){.tid = tid};
    for (size_t i = 0; i < TASK_FILE_COUNT; i++)
        files->fds[i] = -1;
}

void task_files_close(struct task_files *files)
{
    for (size_t i = 0; i < TASK_FILE_COUNT; i++) {
        if (files->fds[i] >= 0) {
            close(files->fds[i]);
            kept_descriptors--;
        }
    }
}

/* Stamps are read in every round, so their files have priority. */
static bool has_room_for(const struct task_dir *dir, enum task_file file)
{
    size_t reserved = file == dir->stamp_file ? 0 : dir->count;
    return kept_descriptors + reserved < dir->max_kept;
}

bool task_read(struct task_dir *dir, struct task_files *files, enum task_file file, char *out,
               size_t size)
{
    int fd = files->fds[file];
    if (fd < 0) {
        char path[32];
        snprintf(path, sizeof path, "%d/%s", files->tid, file_names[file]);
        fd = openat(dir->fd, path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return false;
        if (has_room_for(dir, file)) {
            files->fds[file] = fd;
            kept_descriptors++;
        }
    }
    ssize_t got = pread(fd, out, size - 1, 0);
    int reason = errno;
    if (files->fds[file] < 0)
        close(fd);
    errno = reason;
    out[got > 0 ? got : 0] = '\0';
    return got >= 0;
}

static uint64_t hash_line(const char *text, const char *key)
{
    const char *line = strstr(text, key);
    return line ? hash_bytes(line, strcspn(line + 1, "\n") + 1) : 0;
}

static bool read_stamp(struct task_dir *dir, struct task_files *files)
{
    struct sched_stamp *stamp = &files->stamp;
    char text[8192];
    if (!task_read(dir, files, dir->stamp_file, text, sizeof text))
        return false;
    if (dir->stamp_file == TASK_SCHEDSTAT) {
        *stamp = (struct sched_stamp){hash_bytes(text, strlen(text)), thread_parse_schedstat(text)};
        return true;
    }
    /* The counts grow when the thread leaves its CPU. Until then, its state shows that it runs. */
    stamp->hash =
        hash_mix(hash_mix(hash_line(text, "\nState:"), hash_line(text, "\nvoluntary_ctxt")),
                 hash_line(text, "\nnonvoluntary_ctxt"));
    return true;
}

bool task_read_stamp(struct task_dir *dir, struct task_files *files, struct sched_stamp *stamp)
{
    if (!switch_watch_is_quiet(&files->watch)) {
        struct switch_watch marked = files->watch;
        switch_watch_mark(&marked);
        if (!read_stamp(dir, files))
            return false;
        files->watch = marked;
    }
    *stamp = files->stamp;
    return true;
}

bool task_watch_sleeper(struct task_dir *dir, struct task_files *files)
{
    char text[256];
    struct thread_syscall call;
    if (switch_watch_open(&files->watch, files->tid) &&
        task_read(dir, files, TASK_SYSCALL, text, sizeof text) &&
        thread_parse_syscall(text, &call) && read_stamp(dir, files))
        return true;
    switch_watch_close(&files->watch);
    return false;
}

bool task_count_writes(struct task_dir *dir, struct task_files *files, uint64_t *count)
{
    static const char key[] = "\nsyscw:";
    char text[512];
    const char *line = task_read(dir, files, TASK_IO, text, sizeof text) ? strstr(text, key) : NULL;
    if (line)
        *count = strtoull(line + strlen(key), NULL, 10);
    return line != NULL;
}
