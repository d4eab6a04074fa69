#include "profile/view/calls.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "profile/view/words.h"

const char *without_libc_prefix(const char *name)
{
    name += text_starts_with(name, "__GI_") ? strlen("__GI_") : 0;
    name += strspn(name, "_");
    return name + (text_starts_with(name, "libc_") ? strlen("libc_") : 0);
}

static void drop_ending(char *name, const char *ending)
{
    if (text_ends_with(name, ending))
        name[strlen(name) - strlen(ending)] = '\0';
}

enum call_purpose call_purpose(const char *name)
{
    /* fcntl sleeps only for a lock. */
    static const char *const calls[] = {
        [CALL_BLOCKING] = " flock fcntl lockf write writev pwrite pwritev pwritev2 pwritev64v2 send"
                          " sendto sendmsg sendmmsg sendfile mq_send mq_timedsend msgsnd fsync"
                          " fdatasync sync_file_range syncfs msync connect ",
        [CALL_EVENTS] = " epoll_wait epoll_pwait epoll_pwait2 ",
        [CALL_POLL] = " poll ppoll select pselect pselect6 ",
        [CALL_ACCEPT] = " accept accept4 ",
        [CALL_SLEEP] = " nanosleep clock_nanosleep usleep sleep ",
        [CALL_READ] = " read readv recv recvfrom recvmsg recvmmsg ",
        [CALL_OTHER_WAIT] =
            " futex futex_wait futex_wait_cancelable futex_abstimed_wait_common"
            " futex_abstimed_wait_cancelable futex_reltimed_wait_cancelable pthread_cond_wait"
            " pthread_cond_timedwait pthread_cond_clockwait pthread_join pthread_clockjoin_ex"
            " pthread_timedjoin_ex do_futex_wait sem_wait semop semtimedop pause sigwait"
            " sigtimedwait sigwaitinfo sigsuspend wait4 waitpid waitid io_getevents msgrcv ",
    };
    char bare[48];
    name = without_libc_prefix(name);
    snprintf(bare, sizeof bare, "%.*s", (int)strcspn(name, "@."), name);
    drop_ending(bare, "_nocancel");
    drop_ending(bare, "64");
    for (enum call_purpose purpose = CALL_BLOCKING; purpose < COUNT_OF(calls); purpose++)
        if (name_is_one_of(bare, calls[purpose]))
            return purpose;
    return CALL_OTHER;
}

string_id activity_call_name(const struct profile *profile, const struct activity *activity)
{
    if (activity->syscall)
        return activity->syscall;
    for (stack_id stack = activity->stack; stack; stack = profile->stacks[stack].parent) {
        const struct frame *frame = &profile->frames[profile->stacks[stack].frame];
        const char *name = profile_text(profile, frame->name);
        if (!(frame->flags & (FRAME_KERNEL | FRAME_UNNAMED)) && !strstr(name, "syscall") &&
            strcmp(name, FRAME_NAME_UNKNOWN) != 0)
            return frame->name;
    }
    return 0;
}
