# The engine that samples through gdb.
