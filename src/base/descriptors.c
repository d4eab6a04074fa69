#include "base/descriptors.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

/* The soft limit before it was first raised, or 0. */
static _Atomic rlim_t given_limit;

rlim_t descriptors_raise_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (!given_limit)
        given_limit = limit.rlim_cur;
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

void descriptors_limit_for_exec(rlim_t most)
{
    struct rlimit limit;
    rlim_t wanted = most ? most : given_limit;
    if (wanted && getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur > wanted)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){wanted, limit.rlim_max});
}

enum {
    MOST_ENSURED = 32
};

/* The numbers just under the limit are the last to be used, and one call tells if they are free. */
static bool are_highest_free(int count)
{
    struct rlimit limit;
    struct pollfd fds[MOST_ENSURED];
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur < (rlim_t)count ||
        limit.rlim_cur > INT_MAX)
        return false;
    for (int i = 0; i < count; i++)
        fds[i] = (struct pollfd){.fd = (int)limit.rlim_cur - 1 - i};
    bool all_free = poll(fds, (nfds_t)count, 0) == count;
    for (int i = 0; i < count; i++)
        all_free &= fds[i].revents == POLLNVAL;
    return all_free;
}

static bool can_open(int count)
{
    if (are_highest_free(count))
        return true;
    int fds[MOST_ENSURED];
    int opened = 0;
    while (opened < count && (fds[opened] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        opened++;
    for (int i = 0; i < opened; i++)
        close(fds[i]);
    return opened == count;
}

bool descriptors_ensure(int count, struct error *error)
{
    if (can_open(count))
        return true;
    unsigned long long limit = descriptors_raise_limit();
    if (can_open(count))
        return true;
    error_set(error, "the limit of %llu open files is too low", limit);
    return error_cure(error, "raise it with ulimit -n");
}
