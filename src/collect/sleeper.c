#include "collect/sleeper.h"

#include <string.h>

struct wait_channel sleeper_channel(const struct sleeper *sleeper)
{
    struct wait_channel channel;
    if (!thread_read_file(sleeper->target->pid, sleeper->tid, "wchan", channel.name,
                          sizeof channel.name) ||
        strcmp(channel.name, "0") == 0)
        channel.name[0] = '\0';
    return channel;
}

bool sleeper_read(const struct sleeper *sleeper, uint64_t address, void *out, size_t length)
{
    return process_read_memory(sleeper->tid, address, out, length) == length;
}

void sleeper_name_peer(const struct sleeper *sleeper, pid_t pid, struct wait *wait)
{
    struct thread_stat stat;
    if (pid <= 0 || !thread_read_stat(pid, pid, &stat))
        return;
    wait->peer = pid;
    wait->peer_name = profile_intern(sleeper->collector->profile, stat.name);
}
