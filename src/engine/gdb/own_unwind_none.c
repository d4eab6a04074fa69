/* For the architectures that have no unwinder of ours. There gdb's stacks stand as they are. */
#include "engine/gdb/own_unwind.h"

struct own_unwinder *own_unwinder_new(const struct address_space *space, size_t max_depth)
{
    (void)space, (void)max_depth;
    return NULL;
}

void own_unwinder_free(struct own_unwinder *own)
{
    (void)own;
}

bool own_unwind_confirms(struct own_unwinder *own, pid_t tid, const struct thread_syscall *call,
                         const struct fingerprint_frames *frames)
{
    (void)own, (void)tid, (void)call, (void)frames;
    return false;
}

mi_token own_unwind_ask(struct mi_connection *gdb, int64_t number)
{
    (void)gdb, (void)number;
    return 0;
}

struct own_stack own_unwind(struct own_unwinder *own, pid_t tid, uint64_t pc,
                            const struct mi_record *answer)
{
    (void)own, (void)tid, (void)pc, (void)answer;
    return (struct own_stack){0};
}
