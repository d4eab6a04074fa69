#include "base/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

static bool can_open(int count)
{
    int fds[32];
    int opened = 0;
    while (opened < count && opened < (int)COUNT_OF(fds) &&
           (fds[opened] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        opened++;
    for (int i = 0; i < opened; i++)
        close(fds[i]);
    return opened == count;
}

bool descriptors_ensure(int count, struct error *error)
{
    if (can_open(count))
        return true;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) == 0 && can_open(count))
        return true;
    error_set(error, "the limit of %llu open files is too low", (unsigned long long)limit.rlim_max);
    return error_cure(error, "raise it with ulimit -n");
}
