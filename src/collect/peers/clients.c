#include "collect/peers/clients.h"

#include <string.h>

#include "base/clock.h"
#include "collect/peers/answers.h"

enum {
    MOST_READ = 256, /* descriptors */
    MOST_SOCKETS = 32,
};

/* A list is read again after these times, which double while it stays the same. */
static const int64_t FIRST_READING = 20 * MILLISECOND, LAST_READING = SECOND;
static const int64_t LONGEST_LEAD = SECOND; /* from a client's request to the process's own */
static const int64_t TICK = 10 * MILLISECOND;

/* Some of a process's sockets. */
struct client_list {
    struct open_file sockets[MOST_SOCKETS];
    size_t count;
    uint64_t hash;
    int64_t read_at, interval;
    int64_t threads_until; /* it is taken to have several until then */
};

struct recent_map client_lists_make(void)
{
    return (struct recent_map){.item_size = sizeof(struct client_list), .lifetime = 5 * SECOND};
}

static struct client_list *get_list(struct look *look)
{
    return recent_map_get(&look->finder->client_lists, (uint64_t)look->pid);
}

/* Returns whether it has changed. */
static bool refresh(struct look *look, struct client_list *list)
{
    if (look->now < list->read_at + list->interval || !look_may_go_on(look))
        return false;
    DIR *files = open_files_list(look->tid);
    struct open_file file;
    uint64_t hash = 0;
    list->count = 0;
    for (int i = 0; files && i < MOST_READ && list->count < MOST_SOCKETS &&
                    open_files_next(files, &file, NULL);
         i++) {
        if (file.type != OPEN_SOCKET)
            continue;
        list->sockets[list->count++] = file;
        hash = hash_mix(hash, file.key);
    }
    if (files)
        closedir(files);
    bool changed = hash != list->hash;
    list->hash = hash;
    list->read_at = look->now;
    list->interval =
        clock_earlier((changed ? 0 : 2 * list->interval) + FIRST_READING, LAST_READING);
    return changed;
}

static bool is_among(const struct open_file *file, const struct poll_member *members, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (members[i].file.key == file->key)
            return true;
    return false;
}

/* The list may be old, and looking for a socket that has been closed would be costly. */
static struct connection *find_held(struct look *look, const struct open_file *file)
{
    struct connection *known = connection_recall(look, file->key);
    if ((known && known->role != SOCKET_ROLE_ACCEPTED) || !open_file_is_held(look->tid, file))
        return NULL;
    return connection_find(look, file);
}

static struct connection *search_unwatched(struct look *look, const struct client_list *list,
                                           const struct poll_member *watched, size_t count)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct open_file *file = &list->sockets[i];
        struct connection *client = is_among(file, watched, count) ? NULL : find_held(look, file);
        if (client && answer_is_owed(look, client, ATTENTION_TELLS))
            return client;
    }
    return NULL;
}

static bool has_one_thread(struct look *look, struct client_list *list)
{
    struct task_status status;
    if (task_read_status(look->pid, &status) && status.threads == 1)
        return true;
    list->threads_until = look->now + LAST_READING;
    return false;
}

struct connection *client_unwatched(struct look *look, const struct poll_member *watched,
                                    size_t count)
{
    struct client_list *list = get_list(look);
    if (look->now < list->threads_until)
        return NULL;
    bool counted = !list->read_at || list->threads_until;
    list->threads_until = 0;
    if (counted && !has_one_thread(look, list))
        return NULL;
    struct connection *client = search_unwatched(look, list, watched, count);
    if (!client && refresh(look, list))
        client = search_unwatched(look, list, watched, count);
    return client && (counted || has_one_thread(look, list)) ? client : NULL;
}

/* Two connections may each end with an acknowledgement, sent at about the same time. */
static bool is_behind(struct look *look, struct connection *client,
                      const struct connection *request)
{
    if (!table_is_tcp(client->entry.table) || !answer_is_owed(look, client, ATTENTION_SHARED))
        return false;
    int64_t lead = request->talk.sent_at - client->talk.received_at;
    return lead >= -TICK && lead <= LONGEST_LEAD &&
           (request->talk.was_answered || conversation_has_new_topic(&request->talk) ||
            conversation_has_new_topic(&client->talk));
}

struct connection *client_behind_among(struct look *look, const struct connection *request,
                                       const struct poll_member *members, size_t count)
{
    for (size_t i = 0; table_is_tcp(request->entry.table) && i < count; i++) {
        const struct open_file *file = &members[i].file;
        struct connection *client =
            file->type == OPEN_SOCKET ? connection_recall(look, file->key) : NULL;
        if (client && is_behind(look, client, request))
            return client;
    }
    return NULL;
}

struct connection *client_behind(struct look *look, const struct connection *request)
{
    if (!table_is_tcp(request->entry.table))
        return NULL;
    struct client_list *list = get_list(look);
    refresh(look, list);
    for (size_t i = 0; i < list->count; i++) {
        struct connection *client = find_held(look, &list->sockets[i]);
        if (client && is_behind(look, client, request))
            return client;
    }
    return NULL;
}
