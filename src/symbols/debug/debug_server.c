#include "symbols/debug/debug_server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define ANNOUNCE_DELAY SECOND /* before a download is announced */

static void announce_if_slow(void *context)
{
    struct debug_server *server = context;
    if (server->unannounced && clock_now() > server->announce_at) {
        message("fetching the debug info of %s from DEBUGINFOD_URLS", server->unannounced);
        server->unannounced = NULL;
    }
}

static bool open_client(struct debug_server *server, bool quiet)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[strspn(urls, " ")])
        return false;
    struct error error;
    server->client = debug_client_open(announce_if_slow, server, &error);
    if (!server->client && !quiet)
        message("DEBUGINFOD_URLS is set, but %s", error.cause);
    return server->client;
}

void debug_server_free(struct debug_server *server)
{
    if (server->client)
        debug_client_close(server->client);
}

static bool is_network_failure(int code)
{
    return code == ECONNREFUSED || code == EHOSTUNREACH || code == ETIME || code == ETIMEDOUT ||
           code == ENETUNREACH;
}

static void report_failure(int code, const char *name)
{
    if (is_network_failure(code))
        message("cannot reach the servers in DEBUGINFOD_URLS: %s", strerror(code));
    else if (code == ECANCELED)
        message("the debuginfod client was interrupted or cannot run, so nothing more is fetched");
    else
        message("cannot fetch the debug info of %s: %s", name, strerror(code));
}

int debug_server_fetch(struct debug_server *server, const char *build_id, const char *name,
                       bool quiet)
{
    if (!server->client && !server->given_up)
        server->given_up = !open_client(server, quiet);
    if (server->given_up)
        return -1;
    server->unannounced = quiet ? NULL : name;
    server->announce_at = clock_now() + ANNOUNCE_DELAY;
    int fd = debug_client_fetch(server->client, build_id);
    /* Each module would wait out the same timeout, or need a Ctrl-C of its own. */
    server->given_up = is_network_failure(-fd) || fd == -ECANCELED;
    if (fd < 0 && fd != -ENOENT && !quiet)
        report_failure(-fd, name);
    return fd < 0 ? -1 : fd;
}
