# The engine that samples through /proc and ptrace.
