# What /proc says of a process, and why an attach would fail.
