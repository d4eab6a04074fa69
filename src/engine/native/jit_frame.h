/* Works out the frame pointer of generated code, which the unwinder cannot read. */
#ifndef WALLPROF_ENGINE_NATIVE_JIT_FRAME_H
#define WALLPROF_ENGINE_NATIVE_JIT_FRAME_H

#include "symbols/unwind/unwind.h"

/* For a backtrace from `registers` that ended for lack of it. Sets it there, and returns true, if
 * the last frame is in generated code whose way to its return shows the frame's size. */
bool jit_frame_find_pointer(const struct space *space, pid_t tid, const struct backtrace *trace,
                            struct registers *registers);

#endif
