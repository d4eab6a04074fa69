/* Starts a process that reads debug info. */
#ifndef WALLPROF_SYMBOLS_READER_PROCESS_H
#define WALLPROF_SYMBOLS_READER_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

/* As child_start_helper(). The child ends with the caller, and is the first to be killed if memory
 * runs out. One in the background gets a small share of a busy CPU. */
pid_t reader_process_start(const char *name, bool is_background, int *fd);

#endif
