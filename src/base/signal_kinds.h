/* What a signal would do to a process that does not catch it. All are safe in a handler. */
#ifndef WALLPROF_BASE_SIGNAL_KINDS_H
#define WALLPROF_BASE_SIGNAL_KINDS_H

#include <signal.h>
#include <stdbool.h>

/* Whether it can be caught, and else ends the process. */
bool signal_is_fatal(int number);

/* Whether it is one of those that a crash raises, such as SIGSEGV or SIGABRT. */
bool signal_is_fault(int number);

/* Whether this process has really crashed, rather than been sent such a signal by another. */
bool signal_is_crash(const siginfo_t *info);

/* For a handler: has the signal end the process, or reach the former handler, once it returns. */
void signal_resume_crash(int number, const struct sigaction *former);

#endif
