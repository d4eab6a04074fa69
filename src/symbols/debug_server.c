#include "symbols/debug_server.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "symbols/elf_file.h"

#define LIBRARY "libdebuginfod.so.1"
#define PATIENCE SECOND /* before a download is announced */

struct client;
typedef int progress_function(struct client *client, long done, long total);

/* The library is loaded only when it is wanted: it brings dozens of others with it. */
struct debug_server {
    struct client *client;
    struct client *(*begin)(void);
    void (*end)(struct client *client);
    int (*find)(struct client *client, const unsigned char *id, int length, char **path);
    void (*set_progress)(struct client *client, progress_function *progress);
    void (*set_data)(struct client *client, void *data);

    bool quiet, unreachable;
    const char *unannounced; /* the name of the file being fetched, until that has been said */
    int64_t announce_at;
};

static bool bind_function(void *library, const char *name, void *pointer)
{
    void *function = dlsym(library, name);
    memcpy(pointer, &function, sizeof function);
    return function;
}

/* The callback is given the client alone, and needs a function of the library to get further. */
static void *(*data_of_client)(struct client *client);

static int on_progress(struct client *client, long done, long total)
{
    (void)done;
    (void)total;
    struct debug_server *server = data_of_client(client);
    if (server->unannounced && clock_now() > server->announce_at) {
        message("fetching the debug info of %s from DEBUGINFOD_URLS", server->unannounced);
        server->unannounced = NULL;
    }
    return 0;
}

struct debug_server *debug_server_open(bool quiet)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[strspn(urls, " ")])
        return NULL;
    struct debug_server *server = must_calloc(1, sizeof *server);
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library || !bind_function(library, "debuginfod_begin", &server->begin) ||
        !bind_function(library, "debuginfod_end", &server->end) ||
        !bind_function(library, "debuginfod_find_debuginfo", &server->find) ||
        !bind_function(library, "debuginfod_set_progressfn", &server->set_progress) ||
        !bind_function(library, "debuginfod_set_user_data", &server->set_data) ||
        !bind_function(library, "debuginfod_get_user_data", &data_of_client) ||
        !(server->client = server->begin())) {
        if (!quiet)
            message("DEBUGINFOD_URLS is set, but " LIBRARY " cannot be loaded");
        free(server);
        return NULL;
    }
    server->quiet = quiet;
    server->set_data(server->client, server);
    server->set_progress(server->client, on_progress);
    return server;
}

void debug_server_close(struct debug_server *server)
{
    if (server)
        server->end(server->client);
    free(server);
}

static bool is_network_failure(int code)
{
    return code == ECONNREFUSED || code == EHOSTUNREACH || code == ETIME || code == ETIMEDOUT ||
           code == ENETUNREACH;
}

int debug_server_fetch(struct debug_server *server, const char *build_id, const char *name)
{
    if (server->unreachable)
        return -1;
    server->unannounced = server->quiet ? NULL : name;
    server->announce_at = clock_now() + PATIENCE;
    int fd = server->find(server->client, (const unsigned char *)build_id, 0, NULL);
    if (fd < 0) {
        /* Each module would wait out the same timeout. */
        server->unreachable = is_network_failure(-fd);
        if (server->unreachable && !server->quiet)
            message("cannot reach the servers in DEBUGINFOD_URLS: %s", strerror(-fd));
        return -1;
    }
    return fd;
}
