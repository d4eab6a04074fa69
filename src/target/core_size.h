/* How large a core of a process would be. */
#ifndef WALLPROF_TARGET_CORE_SIZE_H
#define WALLPROF_TARGET_CORE_SIZE_H

#include <stdint.h>
#include <sys/types.h>

/* The bytes that gdb would write, at most. It writes mappings whole, touched or not. */
uint64_t process_core_size(pid_t pid);

/* The same from the text of smaps and the value of coredump_filter. */
uint64_t core_size_from_smaps(const char *smaps, unsigned long filter);

#endif
