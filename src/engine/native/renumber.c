#include "engine/native/renumber.h"

void native_renumber(void *holder, struct renumbering *renumbering)
{
    (void)holder, (void)renumbering;
}
