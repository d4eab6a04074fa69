# A GDB/MI client library, on libc alone.
