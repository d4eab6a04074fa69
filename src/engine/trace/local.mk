# The engine that follows the scheduler through perf events.
