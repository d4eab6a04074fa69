/* Debug files from the debuginfod servers that the user has named in DEBUGINFOD_URLS. */
#ifndef WALLPROF_SYMBOLS_DEBUG_DEBUG_SERVER_H
#define WALLPROF_SYMBOLS_DEBUG_DEBUG_SERVER_H

#include <stdint.h>

#include "symbols/debug/debug_client.h"

/* Starts as {0}, and must not move. */
struct debug_server {
    struct debug_client *client; /* opened for the first fetch */
    bool given_up;
    const char *unannounced; /* the name of the file being fetched, until that has been said */
    int64_t announce_at;
};

void debug_server_free(struct debug_server *server);

/* A descriptor of the file, or -1 if no server has it, the user has named none, or the client is
 * missing. `name` is for messages. */
int debug_server_fetch(struct debug_server *server, const char *build_id, const char *name,
                       bool quiet);

#endif
