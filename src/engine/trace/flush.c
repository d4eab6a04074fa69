#include "engine/trace/flush.h"

void trace_flush(struct engine *engine, int64_t until)
{
    (void)engine, (void)until;
}
