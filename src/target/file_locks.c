#include "target/file_locks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/text.h"

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

static const char *next_word(const char *word)
{
    word += strcspn(word, " \t\n");
    return word + strspn(word, " \t");
}

/* "1: POSIX  ADVISORY  WRITE 7 fe:00:12 0 EOF". One that is asked for has "->" before its class. */
static bool parse_lock(const char *line, struct file_lock *lock)
{
    const char *class = next_word(text_starts_with(line, "lock:") ? next_word(line) : line);
    if (text_starts_with(class, "FLOCK "))
        lock->class = LOCK_OF_FLOCK;
    else if (text_starts_with(class, "POSIX "))
        lock->class = LOCK_OF_PROCESS;
    else if (text_starts_with(class, "OFDLCK "))
        lock->class = LOCK_OF_DESCRIPTOR;
    else
        return false;
    const char *mode = next_word(next_word(class));
    char *rest = NULL;
    lock->exclusive = text_starts_with(mode, "WRITE");
    lock->pid = (pid_t)strtol(next_word(mode), &rest, 10);
    unsigned major = (unsigned)strtoul(rest, &rest, 16);
    if (*rest != ':')
        return false;
    lock->device = makedev(major, (unsigned)strtoul(rest + 1, &rest, 16));
    if (*rest != ':')
        return false;
    lock->inode = strtoull(rest + 1, &rest, 10);
    lock->first = strtoll(rest, &rest, 10);
    lock->last = text_starts_with(rest, " EOF") ? INT64_MAX : strtoll(rest, NULL, 10);
    return true;
}

static bool conflicts(const struct file_lock *wanted, const struct file_lock *held)
{
    bool is_own = wanted->class == LOCK_OF_PROCESS && held->class == LOCK_OF_PROCESS &&
                  wanted->pid == held->pid;
    return held->inode == wanted->inode && held->device == wanted->device &&
           (held->class == LOCK_OF_FLOCK) == (wanted->class == LOCK_OF_FLOCK) &&
           (held->exclusive || wanted->exclusive) && held->first <= wanted->last &&
           wanted->first <= held->last && !is_own;
}

bool file_lock_next_conflict(const char **text, const struct file_lock *wanted,
                             struct file_lock *held)
{
    while (**text) {
        const char *line = *text;
        *text = next_line(line);
        if (parse_lock(line, held) && conflicts(wanted, held))
            return true;
    }
    return false;
}

static uint64_t number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

bool fdinfo_read(pid_t tid, int fd, struct fdinfo *file)
{
    char name[32], text[256];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    if (!thread_read_file(tid, tid, name, text, sizeof text))
        return false;
    *file = (struct fdinfo){(int64_t)number_after(text, "pos:"), number_after(text, "\nmnt_id:"),
                            number_after(text, "\nino:")};
    return true;
}

static uint64_t device_in_mounts(pid_t id, uint64_t mount)
{
    struct buffer mounts = {0};
    uint64_t device = 0;
    task_read_file(id, "mountinfo", &mounts);
    for (const char *line = buffer_text(&mounts); *line && !device; line = next_line(line)) {
        if (strtoull(line, NULL, 10) != mount)
            continue;
        char *rest = NULL;
        unsigned major = (unsigned)strtoul(next_word(next_word(line)), &rest, 10);
        if (*rest == ':')
            device = makedev(major, (unsigned)strtoul(rest + 1, NULL, 10));
    }
    buffer_free(&mounts);
    return device;
}

/* In a chroot, a thread's own list lacks the mount that its root is on. */
uint64_t mount_device(pid_t tid, uint64_t mount)
{
    uint64_t device = device_in_mounts(tid, mount);
    return device ? device : device_in_mounts(getpid(), mount);
}
