/* Starts a gdb that is set up to harm nothing. */
#ifndef WALLPROF_GDB_LAUNCH_H
#define WALLPROF_GDB_LAUNCH_H

#include "base/error.h"
#include "mi/mi.h"

/* The program to run, given the value of -g or NULL. */
static inline const char *gdb_program(const char *given)
{
    return given ? given : "gdb";
}

/* Returns NULL on failure. */
struct mi_connection *gdb_launch(const char *program, mi_listener *listener, void *context,
                                 struct error *error);

#endif
