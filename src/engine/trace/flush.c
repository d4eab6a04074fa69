#include "engine/trace/flush.h"

/* The closing notes have the figures, but only the last slice gets those. */
static void note_losses(struct trace_engine *self)
{
    if (self->lost > self->flushed_lost)
        collector_note(self->collector, "some events were lost, as wallprof could not keep up");
    if (self->duty.total_off > self->flushed_off)
        collector_note(self->collector,
                       "some threads switched too often to follow: part of their switches were "
                       "sampled, and their weights are scaled to match");
    else if (self->limiter.sampling)
        collector_note(self->collector,
                       "switches were too frequent to take every stack: the stacks of some were "
                       "sampled, and their weights are scaled to match");
    self->flushed_lost = self->lost;
    self->flushed_off = self->duty.total_off;
}

void trace_flush_until(struct trace_engine *self, int64_t time)
{
    struct thread_table *table = &self->table;
    if (!self->tracing)
        return;
    for (size_t i = 0; i < table->count; i++)
        trace_thread_hand_over(table->threads[i], time,
                               time > self->horizon ? time : self->horizon);
    time_accounting_forget_runs(&table->accounting);
    note_losses(self);
}
