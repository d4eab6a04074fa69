/* For the architectures that have no unwinder of ours. There gdb's stacks stand as they are. */
#include "engine/gdb/fallback_unwind.h"

struct fallback_unwinder *fallback_unwinder_new(const struct address_space *space, size_t max_depth)
{
    (void)space, (void)max_depth;
    return NULL;
}

void fallback_unwinder_free(struct fallback_unwinder *self)
{
    (void)self;
}

bool fallback_unwind_confirms(struct fallback_unwinder *self, pid_t tid,
                              const struct thread_syscall *call,
                              const struct fingerprint_frames *frames)
{
    (void)self, (void)tid, (void)call, (void)frames;
    return false;
}

mi_token fallback_unwind_ask(struct mi_connection *gdb, int64_t number)
{
    (void)gdb, (void)number;
    return 0;
}

struct fallback_stack fallback_unwind(struct fallback_unwinder *self, pid_t tid, uint64_t pc,
                                      const struct mi_record *answer)
{
    (void)self, (void)tid, (void)pc, (void)answer;
    return (struct fallback_stack){0};
}
