/* libdebuginfod, loaded only when it is wanted: it brings dozens of other libraries with it. */
#include "symbols/debug/debug_client.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libdebuginfod.so.1"

struct handle;
typedef int progress_function(struct handle *handle, long done, long total);

struct debug_client {
    struct handle *handle;
    struct handle *(*begin)(void);
    void (*end)(struct handle *handle);
    int (*find)(struct handle *handle, const unsigned char *id, int length, char **path);
    void (*set_progress)(struct handle *handle, progress_function *progress);

    debug_client_tick *tick;
    void *context;
};

static bool bind_function(void *library, const char *name, void *pointer)
{
    void *function = dlsym(library, name);
    memcpy(pointer, &function, sizeof function);
    return function;
}

/* For the progress callback, which is given the handle alone. */
static const struct debug_client *fetching;

static int on_progress(struct handle *handle, long done, long total)
{
    (void)handle, (void)done, (void)total;
    fetching->tick(fetching->context);
    return 0;
}

struct debug_client *debug_client_open(debug_client_tick *tick, void *context, struct error *error)
{
    struct debug_client *client = must_malloc(sizeof *client);
    *client = (struct debug_client){.tick = tick, .context = context};
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library || !bind_function(library, "debuginfod_begin", &client->begin) ||
        !bind_function(library, "debuginfod_end", &client->end) ||
        !bind_function(library, "debuginfod_find_debuginfo", &client->find) ||
        !bind_function(library, "debuginfod_set_progressfn", &client->set_progress) ||
        !(client->handle = client->begin())) {
        error_set(error, LIBRARY " cannot be loaded");
        free(client);
        return NULL;
    }
    client->set_progress(client->handle, on_progress);
    return client;
}

void debug_client_close(struct debug_client *client)
{
    client->end(client->handle);
    free(client);
}

int debug_client_fetch(struct debug_client *client, const char *build_id)
{
    fetching = client;
    return client->find(client->handle, (const unsigned char *)build_id, 0, NULL);
}
