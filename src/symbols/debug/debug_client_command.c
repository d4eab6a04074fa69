/* debuginfod-find, run once for each file. */
#include "symbols/debug/debug_client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/child.h"
#include "base/clock.h"
#include "symbols/elf/files.h"

#define PROGRAM "debuginfod-find"

struct debug_client {
    char *program;
    debug_client_tick *tick;
    void *context;
};

/* libdw has a dlopen() of libdebuginfod too, which old versions make at start. The linker sends
 * that here. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__wrap_dlopen(const char *path, int flags);
void *__wrap_dlopen(const char *path, int flags)
{
    (void)path;
    (void)flags;
    return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

struct debug_client *debug_client_open(debug_client_tick *tick, void *context, struct error *error)
{
    char *program = child_find_program(PROGRAM);
    if (!program) {
        error_set(error, "a static wallprof needs " PROGRAM " for that, and none is on PATH");
        return NULL;
    }
    struct debug_client *client = must_malloc(sizeof *client);
    *client = (struct debug_client){program, tick, context};
    return client;
}

void debug_client_close(struct debug_client *client)
{
    free(client->program);
    free(client);
}

/* The exit status is 1 for any failed query, and the message ends in the text of an errno. Anything
 * else means that the program was interrupted, or cannot run. */
static int code_of_failure(const char *complaint)
{
    const char *colon = strrchr(complaint, ':');
    for (int code = 1; colon && colon[1] == ' ' && code <= EHWPOISON; code++)
        if (strcmp(colon + 2, strerror(code)) == 0)
            return code;
    return ECANCELED;
}

static int open_answer(const struct child *child, int status)
{
    if (status > 1)
        return -ECANCELED;
    char *answer = child_captured(status == 0 ? child->output : child->errors);
    int result = status == 0 ? file_open_regular(OUR_ROOT, answer) : -code_of_failure(answer);
    free(answer);
    return status == 0 && result < 0 ? -EIO : result;
}

int debug_client_fetch(struct debug_client *client, const char *build_id)
{
    const char *argv[] = {client->program, "debuginfo", build_id, NULL};
    struct child_options options = {
        .argv = argv, .input = CHILD_NULL, .output = CHILD_CAPTURE, .errors = CHILD_CAPTURE};
    struct child child;
    struct error ignored;
    if (!child_spawn(&child, &options, &ignored))
        return -ECANCELED;
    int status;
    while (!child_wait(child.pid, clock_now() + 100 * MILLISECOND, -1, &status))
        client->tick(client->context);
    int result = open_answer(&child, status);
    child_close(&child);
    return result;
}
