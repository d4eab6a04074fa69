/* Signals: what each would do, and requests to stop, turned into a descriptor that every wait can
 * watch. */
#ifndef WALLPROF_BASE_INTERRUPT_H
#define WALLPROF_BASE_INTERRUPT_H

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

/* Whether a signal can be caught, and else ends the process. These four are safe in a handler. */
bool signal_is_fatal(int number);

/* Whether it is one of those that a crash raises, such as SIGSEGV or SIGABRT. */
bool signal_is_fault(int number);

/* Whether this process has really crashed, rather than been sent such a signal by another. */
bool signal_is_crash(const siginfo_t *info);

/* For a handler: has the signal end the process, or reach the former handler, once it returns. */
void signal_resume_crash(int number, const struct sigaction *former);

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
