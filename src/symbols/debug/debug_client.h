/* The debuginfod client. A dynamic wallprof links debug_client_library.c. A static one links
 * debug_client_command.c, since it crashes in dlopen() where the host has another glibc. */
#ifndef WALLPROF_SYMBOLS_DEBUG_DEBUG_CLIENT_H
#define WALLPROF_SYMBOLS_DEBUG_DEBUG_CLIENT_H

#include "base/error.h"

struct debug_client;

/* Called now and then during a fetch. */
typedef void debug_client_tick(void *context);

/* NULL if the client is not installed. */
struct debug_client *debug_client_open(debug_client_tick *tick, void *context, struct error *error);
void debug_client_close(struct debug_client *client);

/* A descriptor of the debug file, or a negated errno: -ENOENT if no server has it. */
int debug_client_fetch(struct debug_client *client, const char *build_id);

#endif
