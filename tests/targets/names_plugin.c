/* A library for names.c. HIDDEN names its one local function. */
#include "target.h"

#ifndef HIDDEN
#define HIDDEN plugin_hidden
#endif

static volatile int steps;

FRAME static void HIDDEN(void (*wait)(void))
{
    wait();
    steps++;
}

void plugin_enter(void (*wait)(void));

void plugin_enter(void (*wait)(void))
{
    HIDDEN(wait);
    steps++;
}
