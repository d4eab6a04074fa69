#include "engine/native/flush.h"

void native_flush(struct engine *engine, int64_t until)
{
    (void)engine, (void)until;
}
