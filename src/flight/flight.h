/* A flight recorder: cuts a recording into slices as it goes, and sends them to the writer. */
#ifndef WALLPROF_FLIGHT_FLIGHT_H
#define WALLPROF_FLIGHT_FLIGHT_H

#include "flight/flight_options.h"
#include "record/recorder.h"

struct flight;

/* Takes over SIGUSR1 for good. Call it first of all, since that signal would end the program. */
void flight_catch_signal(void);

/* Starts the writer, or returns NULL. Call it after interrupt_catch() and before recorder_open(),
 * whose mapped files the writer would hold for ever. The options must outlive it. From here on,
 * messages do not wait for standard error. */
struct flight *flight_start(const struct flight_options *options, struct error *error);

/* As recorder_run(), for a recorder with `is_sliced`. */
bool flight_record(struct flight *flight, struct recorder *recorder, struct error *error);

/* What it has sent so far. */
struct flight_totals {
    uint64_t rounds;
    bool has_samples;
};

struct flight_totals flight_totals(const struct flight *flight);

/* Waits for the last files and their commands, unless the user interrupts again, and frees it.
 * Accepts NULL. False if anything was lost, which has been reported. */
bool flight_finish(struct flight *flight);

#endif
