/* One round through a gdbserver: the threads' states before the pause, their stacks within it. */
#ifndef WALLPROF_ENGINE_REMOTE_THREAD_TABLE_H
#define WALLPROF_ENGINE_REMOTE_THREAD_TABLE_H

#include "engine/remote/gdbserver_client.h"
#include "symbols/atlas.h"

/* Starts as {0}. */
struct survey {
    struct surveyed *threads; /* as the last pause found them */
    size_t thread_count, thread_capacity;
    pid_t unstoppable; /* a thread that is in uninterruptible sleep, or 0 */
    uint64_t *addresses;
    size_t address_count, address_capacity;
};

/* While the target runs. A thread's state is known from the round after its first. */
enum mi_status survey_states(struct survey *survey, struct stub *stub);
/* While it is held. */
enum mi_status survey_threads(struct survey *survey, struct stub *stub);
enum mi_status survey_stacks(struct survey *survey, struct stub *stub,
                             const struct collector *collector);
/* Afterwards. A detach wakes every sleeper, so this waits a little for them to go back to sleep:
 * the next round would take them for running. */
enum mi_status survey_settle(const struct survey *survey, struct stub *stub);
void survey_submit(struct survey *survey, struct atlas *atlas, struct collector *collector);

void survey_free(struct survey *survey);

#endif
