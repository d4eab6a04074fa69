/* Requests to stop, turned into a descriptor that every wait can watch. */
#ifndef WALLPROF_BASE_INTERRUPT_H
#define WALLPROF_BASE_INTERRUPT_H

#include <stdbool.h>

#include "base/error.h"

/* From here on SIGINT, SIGTERM, SIGQUIT and SIGHUP (unless that is ignored, as under nohup) only
 * ask for a stop, and SIGTSTP for a suspension. Safe to call twice. */
bool interrupt_catch(struct error *error);
/* Gives those signals their former actions back. */
void interrupt_release(void);

/* Readable while a stop or a suspension is asked for. */
int interrupt_fd(void);

bool interrupt_wants_stop(void);
bool interrupt_wants_suspension(void);

/* Ask for them, from any thread. */
void interrupt_request_stop(void);
void interrupt_request_suspension(void);
/* Forgets a request for a suspension. */
void interrupt_end_suspension(void);
/* Forgets the requests so far. */
void interrupt_reset(void);

/* Stops this process as Ctrl-Z would have, and returns when it is continued. */
void interrupt_suspend(void);

#endif
