#include "engine/trace/renumber.h"

void trace_renumber(void *holder, struct renumbering *renumbering)
{
    (void)holder, (void)renumbering;
}
