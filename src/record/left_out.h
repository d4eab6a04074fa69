/* Tells the user of the processes that a recording lacks, and how to include them. */
#ifndef WALLPROF_RECORD_LEFT_OUT_H
#define WALLPROF_RECORD_LEFT_OUT_H

#include "collect/collector.h"
#include "record/discovery.h"

/* Each adds a note if there is cause. */

/* The descendants that were not selected. `option` is what would select them. */
void left_out_note_children(struct profile *profile, const struct discovery *discovery,
                            const char *option);
/* What still runs of a command that has ended. */
void left_out_note_daemons(struct collector *collector, const struct discovery *discovery);
/* If the process only holds a container or a pod open: the others in that. */
void left_out_note_container(struct collector *collector, const struct discovery *discovery,
                             pid_t pid);
/* Those that could not be traced, past the ones that are listed. */
void left_out_note_refusals(struct collector *collector);

#endif
