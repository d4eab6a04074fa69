/* Requests to stop, turned into a descriptor that every wait can watch. */
#ifndef WALLPROF_BASE_INTERRUPT_H
#define WALLPROF_BASE_INTERRUPT_H

#include <stdbool.h>

#include "base/error.h"

/* From here on each signal that would end the process only asks for a stop, and SIGTSTP for a
 * suspension. So do SIGINT, SIGQUIT and SIGTERM if they were ignored; others stay ignored, as
 * SIGHUP under nohup. A real crash still ends the process. Safe to call twice. */
bool interrupt_catch(struct error *error);
/* Gives those signals their former actions back. */
void interrupt_release(void);
bool interrupt_is_catching(void);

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
