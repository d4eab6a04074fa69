/* Debug files from the debuginfod servers that the user has named in DEBUGINFOD_URLS. */
#ifndef WALLPROF_SYMBOLS_DEBUG_DEBUG_SERVER_H
#define WALLPROF_SYMBOLS_DEBUG_DEBUG_SERVER_H

#include <libelf.h>
#include <stdbool.h>

struct debug_server;

/* NULL if the user has named none, or if the client is missing, which a message says. */
struct debug_server *debug_server_open(bool quiet);
/* Accepts NULL. */
void debug_server_close(struct debug_server *server);

/* A descriptor of the file, or -1 if no server has it. `name` is for messages. */
int debug_server_fetch(struct debug_server *server, const char *build_id, const char *name);

#endif
