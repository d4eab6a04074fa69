#include "symbols/location_reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/child.h"
#include "symbols/reader_process.h"

/* Both ends are the same program, so values go through the socket as raw bytes. */

static void put_text(FILE *out, const char *text)
{
    fputc(text != NULL, out);
    if (text)
        fwrite(text, 1, strlen(text) + 1, out);
}

static char *take_text(const char **at)
{
    if (!*(*at)++)
        return NULL;
    char *text = must_strdup(*at);
    *at += strlen(text) + 1;
    return text;
}

static void take_bytes(const char **at, void *into, size_t size)
{
    memcpy(into, *at, size);
    *at += size;
}

static void put_location(FILE *out, const struct location *location)
{
    fwrite(location, sizeof *location, 1, out);
    for (size_t i = 0; i < location->call_count; i++) {
        fwrite(&location->calls[i], sizeof *location->calls, 1, out);
        put_text(out, location->calls[i].name);
        put_text(out, location->calls[i].file);
    }
}

static void take_location(const char **at, struct location *location)
{
    take_bytes(at, location, sizeof *location);
    location->call_capacity = location->call_count;
    location->calls =
        location->call_count ? must_calloc(location->call_count, sizeof *location->calls) : NULL;
    for (size_t i = 0; i < location->call_count; i++) {
        take_bytes(at, &location->calls[i], sizeof *location->calls);
        location->calls[i].name = take_text(at);
        location->calls[i].file = take_text(at);
    }
}

static _Noreturn void answer(int fd, enum dwarf_status status, const struct location *locations,
                             size_t count)
{
    FILE *out = fdopen(fd, "w");
    if (!out)
        exit_out_of_memory();
    fwrite(&status, sizeof status, 1, out);
    for (size_t i = 0; i < count; i++)
        put_location(out, &locations[i]);
    _exit(ferror(out) || fclose(out) != 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

/* Closes `fd`. */
static bool await_answer(pid_t child, int fd, struct buffer *bytes, struct error *error)
{
    int status = 0;
    bool received = buffer_read_fd(bytes, fd) || error_errno(error, "its reader cannot be heard");
    close(fd);
    child_wait(child, INT64_MAX, -1, &status);
    if (status > 128)
        return error_set(error, "its reader died (%s)", strsignal(status - 128));
    /* Neither libdw nor our own code exits for any other reason. */
    if (status != 0)
        return error_set(error, "its reader ran out of memory");
    return received;
}

bool location_reader_run(const struct dwarf_sources *sources, const struct symtab *symbols,
                         struct location *locations, size_t count, bool is_background,
                         enum dwarf_status *status, struct error *error)
{
    int fd;
    pid_t child = reader_process_start("dwarf-reader", is_background, &fd);
    if (child < 0)
        return error_errno(error, "its reader cannot start");
    if (child == 0)
        answer(fd, dwarf_lookup(sources, symbols, locations, count), locations, count);
    struct buffer bytes = {0};
    bool answered = await_answer(child, fd, &bytes, error);
    if (answered) {
        const char *at = buffer_text(&bytes);
        take_bytes(&at, status, sizeof *status);
        for (size_t i = 0; i < count; i++)
            take_location(&at, &locations[i]);
    }
    buffer_free(&bytes);
    return answered;
}
