# Errors, allocation, buffers, atomic file output and child processes.
