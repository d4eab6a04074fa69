/* -- COMMAND: a program that wallprof starts, and that should not notice it. */
#ifndef WALLPROF_RECORD_COMMAND_H
#define WALLPROF_RECORD_COMMAND_H

#include <signal.h>
#include <sys/types.h>

#include "base/error.h"

struct command {
    pid_t pid;
    pid_t forwarder; /* the process that forwards the signals that were sent to wallprof alone */
    bool held;
};

/* Starts the program, and holds it just after its exec, so that it does not run unwatched while
 * an engine gets ready. `ignored` are the signals that wallprof itself was started ignoring.
 * Calls interrupt_catch(). On success the caller ends with command_wait(). */
bool command_start(struct command *command, char *const *argv, const sigset_t *ignored,
                   struct error *error);

/* Lets it run. Safe to call twice. */
void command_release(struct command *command);

/* Waits for its end, and returns its status as a shell would. No engine may have hold of it. */
int command_wait(struct command *command);

#endif
