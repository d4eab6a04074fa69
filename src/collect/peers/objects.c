#include "collect/peers/objects.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

#include "target/thread.h"

enum {
    MOST_PASSING_NAMES = 1000,
    MOST_NAMED_PEERS = 3,
};

static frame_id intern(struct look *look, const char *name)
{
    struct frame frame = {.name = profile_intern(look->profile, name), .flags = FRAME_DATA};
    return *name ? profile_frame(look->profile, &frame) : 0;
}

static bool has_room_for(struct look *look, const char *name)
{
    struct int_map *names = &look->finder->passing_names;
    uint64_t hash = hash_bytes(name, strlen(name));
    return names->count < MOST_PASSING_NAMES ? int_map_slot(names, hash)
                                             : int_map_find(names, hash);
}

void objects_forget_unused(struct peer_finder *finder, const struct profile *profile)
{
    struct int_map kept = {0};
    for (size_t i = 1; i < profile->strings.count; i++) {
        const struct string_entry *name = &profile->strings.entries[i];
        uint64_t hash = hash_bytes(name->text, name->length);
        if (int_map_find(&finder->passing_names, hash))
            int_map_slot(&kept, hash);
    }
    int_map_free(&finder->passing_names);
    finder->passing_names = kept;
}

frame_id object_of_pipe(struct look *look, int fd)
{
    char name[PATH_MAX];
    open_file_name(look->tid, fd, name, sizeof name);
    return *name == '/' || has_room_for(look, name) ? intern(look, name) : 0;
}

struct name {
    char text[UNIX_PATH_SIZE];
    size_t count;
};

/* "" if it has neither an address nor a path. */
static struct name name_of(const struct connection *connection, bool with_client_port)
{
    const struct socket_entry *entry = &connection->entry;
    struct name name = {.count = 1};
    bool with_port = with_client_port || connection->role != SOCKET_ROLE_ACCEPTED;
    if (connection->path)
        snprintf(name.text, sizeof name.text, "%s", connection->path);
    else if (table_is_udp(entry->table) && !entry->remote.port)
        snprintf(name.text, sizeof name.text, "udp port %u", entry->local.port);
    else if (entry->table && entry->table != TABLE_UNIX)
        snprintf(
            name.text, sizeof name.text, "%s%s", table_is_udp(entry->table) ? "udp " : "",
            endpoint_text(entry->remote.port ? &entry->remote : &entry->local, with_port).text);
    return name;
}

frame_id object_of_connection(struct look *look, const struct connection *connection)
{
    struct name lasting = name_of(connection, false), name = name_of(connection, true);
    /* Its real name may yet be found. */
    if (!*name.text && (connection->entry.table || !connection->sought_since))
        snprintf(name.text, sizeof name.text, "socket:[%u]", connection->entry.inode);
    bool is_passing = strcmp(name.text, lasting.text) != 0;
    return intern(look, is_passing && has_room_for(look, name.text) ? name.text : lasting.text);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

static int by_count(const void *a, const void *b)
{
    size_t first = ((const struct name *)a)->count, second = ((const struct name *)b)->count;
    return first == second ? by_text(a, b) : first > second ? -1 : 1;
}

/* Leaves each name once, with its count, and drops the empty one. Returns how many are left. */
static size_t count_names(struct name *names, size_t count)
{
    qsort(names, count, sizeof *names, by_text);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && by_text(&names[kept - 1], &names[i]) == 0)
            names[kept - 1].count++;
        else if (*names[i].text)
            names[kept++] = names[i];
    }
    return kept;
}

frame_id object_of_connections(struct look *look, struct connection *const *connections,
                               size_t count)
{
    struct name *names = must_calloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = name_of(connections[i], false);
    size_t distinct = count_names(names, count);
    size_t shown = distinct < MOST_NAMED_PEERS ? distinct : MOST_NAMED_PEERS;
    qsort(names, distinct, sizeof *names, by_count);
    /* In one order, so that the object stays the same as the counts change. */
    qsort(names, shown, sizeof *names, by_text);
    struct buffer text = {0};
    for (size_t i = 0; i < shown; i++)
        buffer_printf(&text, "%s%s", i ? ", " : "", names[i].text);
    if (distinct > shown)
        buffer_append_text(&text, " and others");
    frame_id object =
        distinct ? intern(look, buffer_text(&text)) : object_of_connection(look, connections[0]);
    buffer_free(&text);
    free(names);
    return object;
}

frame_id object_of_unix_connect(struct look *look)
{
    const size_t head = offsetof(struct sockaddr_un, sun_path);
    struct thread_syscall call;
    struct sockaddr_un address;
    if (!thread_read_syscall(look->pid, look->tid, &call))
        return 0;
    size_t size = (uint32_t)call.arguments[2];
    if (size <= head || size > sizeof address ||
        process_read_memory(look->tid, call.arguments[1], &address, size) != size ||
        address.sun_family != AF_UNIX)
        return 0;
    char path[UNIX_PATH_SIZE];
    unix_path_text(address.sun_path, size - head, path);
    return intern(look, path);
}
