/* Reads what a long wait is on. A reading counts only once the records have shown that the thread
 * slept until it was over. */
#ifndef WALLPROF_ENGINE_TRACE_WAIT_READER_H
#define WALLPROF_ENGINE_TRACE_WAIT_READER_H

#include "engine/trace/sampled_thread.h"

/* Whether its wait is yet to be read, or its peer may have changed. */
bool trace_wait_is_due(const struct sampled_thread *thread, int64_t horizon);
void trace_wait_read(struct sampled_thread *thread);

#endif
