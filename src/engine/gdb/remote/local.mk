# Sampling through a gdbserver.
