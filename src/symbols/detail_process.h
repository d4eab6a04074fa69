/* A process that adds lines and inlined calls to profiles in the background, and keeps what it has
 * read of each module. No call here waits for it. */
#ifndef WALLPROF_SYMBOLS_DETAIL_PROCESS_H
#define WALLPROF_SYMBOLS_DETAIL_PROCESS_H

#include "symbols/module_table.h"
#include "symbols/symbolizer.h"

struct detail_process;

/* Call it early: the process keeps the memory that the caller has now. If it cannot start or dies,
 * a message says so at the first request that fails. */
NEVER_NULL struct detail_process *detail_process_start(const struct symbolizer_options *options);
void detail_process_end(struct detail_process *process);

/* `modules` is by module id, with NULL for one that no frame is in. One request can be open at a
 * time, and its profile must last until it is answered. */
void detail_process_request(struct detail_process *process, const struct profile *profile,
                            struct known_module *const *modules);
/* Whether a request is open. */
bool detail_process_is_busy(const struct detail_process *process);
/* Lets go of the module's files. */
void detail_process_forget(struct detail_process *process, const struct known_module *module);

/* As slice_namer_fd() and slice_namer_take_detail(). */
int detail_process_fd(const struct detail_process *process);
struct profile *detail_process_take(struct detail_process *process);

#endif
