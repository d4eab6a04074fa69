/* --gcore: which cores the command line asks for, and writing them. `record` is that of the
 * options, or the variant of it that is being recorded with. */
#ifndef WALLPROF_CLI_CORES_H
#define WALLPROF_CLI_CORES_H

#include "cli/options.h"
#include "core/core.h"

/* Replaces the list with the core of a process that -p does not choose: a command, or the one that
 * a gdbserver holds. */
void cores_set_one(struct core_list *list, const struct options *options,
                   const struct record_options *record);

/* Fills an empty list from the selection, and finds what would keep the cores from being written.
 * Touches no process. */
bool cores_plan(struct core_list *list, const struct options *options,
                const struct record_options *record, struct error *error);

/* One after the other, so that only one process is paused at a time. Reports each failure, goes on,
 * and returns whether there was none. */
bool cores_write(const struct core_list *list, const struct options *options,
                 const struct record_options *record, struct recorder *recorder);

/* Tells the user if the recording had descendants, since they get no core. */
void cores_note_descendants(const struct core_list *list, const struct recorder *recorder);

#endif
