#include "symbols/debug/debug_server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "symbols/debug/debug_client.h"

#define ANNOUNCE_DELAY SECOND /* before a download is announced */

struct debug_server {
    struct debug_client *client;
    bool quiet, given_up;
    const char *unannounced; /* the name of the file being fetched, until that has been said */
    int64_t announce_at;
};

static void announce_if_slow(void *context)
{
    struct debug_server *server = context;
    if (server->unannounced && clock_now() > server->announce_at) {
        message("fetching the debug info of %s from DEBUGINFOD_URLS", server->unannounced);
        server->unannounced = NULL;
    }
}

struct debug_server *debug_server_open(bool quiet)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[strspn(urls, " ")])
        return NULL;
    struct error error;
    struct debug_server *server = must_calloc(1, sizeof *server);
    server->quiet = quiet;
    server->client = debug_client_open(announce_if_slow, server, &error);
    if (server->client)
        return server;
    if (!quiet)
        message("DEBUGINFOD_URLS is set, but %s", error.cause);
    free(server);
    return NULL;
}

void debug_server_close(struct debug_server *server)
{
    if (server)
        debug_client_close(server->client);
    free(server);
}

static bool is_network_failure(int code)
{
    return code == ECONNREFUSED || code == EHOSTUNREACH || code == ETIME || code == ETIMEDOUT ||
           code == ENETUNREACH;
}

static void take_failure(struct debug_server *server, int code, const char *name)
{
    /* Each module would wait out the same timeout, or need a Ctrl-C of its own. */
    server->given_up = is_network_failure(code) || code == ECANCELED;
    if (server->quiet || code == ENOENT)
        return;
    if (is_network_failure(code))
        message("cannot reach the servers in DEBUGINFOD_URLS: %s", strerror(code));
    else if (code == ECANCELED)
        message("the debuginfod client was interrupted or cannot run, so nothing more is fetched");
    else
        message("cannot fetch the debug info of %s: %s", name, strerror(code));
}

int debug_server_fetch(struct debug_server *server, const char *build_id, const char *name)
{
    if (server->given_up)
        return -1;
    server->unannounced = server->quiet ? NULL : name;
    server->announce_at = clock_now() + ANNOUNCE_DELAY;
    int fd = debug_client_fetch(server->client, build_id);
    if (fd < 0)
        take_failure(server, -fd, name);
    return fd < 0 ? -1 : fd;
}
