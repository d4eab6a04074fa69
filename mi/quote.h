/* Quoting of the arguments of GDB/MI commands. */
#ifndef MI_QUOTE_H
#define MI_QUOTE_H

/* Returns `text` in double quotes, escaped so that gdb reads it as one argument, byte for byte.
 * The caller frees it. NULL when out of memory. */
char *mi_quote(const char *text);

#endif
