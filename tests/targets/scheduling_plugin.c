/* A library for scheduling.c, built once for each -DENTRY=name. */
#include <stdint.h>

#ifndef ENTRY
#define ENTRY via_one
#endif

void ENTRY(void (*wait)(int64_t), int64_t span)
{
    wait(span);
}
