#include "target/holders.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

enum {
    FILES_PER_STEP = 32,
    ACCESS_BITS = 2,
    /* A list that is longer is finished only when all the shorter ones have been read. */
    LONG_LIST = 512,
};

/* A result is checked again after these times, which grow fourfold, since processes fork and exec.
 */
static const int64_t FIRST_CHECK = 200 * MILLISECOND, LAST_CHECK = 10 * SECOND;
static const int64_t FIRST_RETRY = 4 * SECOND, LAST_RETRY = 60 * SECOND; /* where none was found */

static const int64_t SAME_ROUND = 10 * MILLISECOND;

/* A process's pipes and sockets. The keys are from file_key(), the values descriptors. */
struct table {
    struct int_map files;
    struct int_map earlier; /* from the reading before */
    DIR *list;              /* while it is being read */
    size_t read_count;
    int64_t began;
    struct tid_list children;
    int64_t children_at;
};

struct search {
    int64_t since; /* when the search under way began, or 0; the file was open by then */
    int64_t check_at, interval;
    struct holder holder;
    struct open_file file; /* in the holder */
};

/* One call's work on a search. */
struct attempt {
    struct holders *holders;
    const struct holder_query *query;
    int64_t since;
    bool stopped, skips_long_lists;
    int waiter_fd; /* or -1 */
    pid_t other;   /* the first holder that is not the waiter */
    int other_fd;
    bool several;
};

static void release_table(void *item)
{
    struct table *table = item;
    int_map_free(&table->files);
    int_map_free(&table->earlier);
    free(table->children.ids);
    if (table->list)
        closedir(table->list);
}

struct holders holders_make(void)
{
    return (struct holders){
        .tables = {.item_size = sizeof(struct table),
                   .lifetime = 30 * SECOND,
                   .release = release_table},
        .searches = {.item_size = sizeof(struct search), .lifetime = 30 * SECOND},
    };
}

void holders_expire(struct holders *holders, int64_t now)
{
    recent_map_expire(&holders->tables, now);
    recent_map_expire(&holders->searches, now);
}

void holders_free(struct holders *holders)
{
    recent_map_free(&holders->tables);
    recent_map_free(&holders->searches);
    free(holders->all.ids);
}

static bool may_work(struct attempt *attempt)
{
    attempt->stopped = attempt->stopped || !attempt->query->may_work(attempt->query->context);
    return !attempt->stopped;
}

static uint64_t file_key(uint64_t key, unsigned access)
{
    return key << ACCESS_BITS | access;
}

static void begin_table(struct table *table, pid_t pid)
{
    int_map_free(&table->earlier);
    table->earlier = table->files;
    table->files = (struct int_map){0};
    table->began = clock_now();
    table->read_count = 0;
    table->list = open_files_list(pid);
}

static void read_step(struct table *table)
{
    for (int i = 0; i < FILES_PER_STEP; i++, table->read_count++) {
        struct open_file file;
        unsigned access = 0;
        if (!open_files_next(table->list, &file, &access)) {
            closedir(table->list);
            table->list = NULL;
            return;
        }
        for (unsigned way = OPEN_READS; file.type && way <= OPEN_WRITES; way++)
            if (access & way)
                *int_map_slot(&table->files, file_key(file.key, way)) = (uint64_t)file.fd;
    }
}

static const uint64_t *find_file(const struct attempt *attempt, const struct int_map *files)
{
    return int_map_find(files, file_key(attempt->query->key, attempt->query->access));
}

/* The process's descriptor for the file, or -1, by a reading that began at `since` or later. */
static int find_descriptor(struct attempt *attempt, pid_t pid, int64_t since)
{
    struct table *table = recent_map_get(&attempt->holders->tables, (uint64_t)pid);
    for (;;) {
        const uint64_t *fd = find_file(attempt, &table->files);
        if (fd &&
            open_file_is_held(pid, &(struct open_file){.key = attempt->query->key, .fd = (int)*fd}))
            return (int)*fd;
        /* One that had it may have moved it to another number. */
        bool is_fresh = table->began >= (fd ? attempt->since : since);
        if ((!table->list && is_fresh) || !may_work(attempt) ||
            (table->list && attempt->skips_long_lists && table->read_count >= LONG_LIST))
            return -1;
        if (table->list)
            read_step(table);
        else
            begin_table(table, pid);
    }
}

static void consider(struct attempt *attempt, pid_t pid, int64_t since)
{
    if (pid <= 0 || pid == attempt->other || attempt->several || attempt->stopped)
        return;
    int fd = find_descriptor(attempt, pid, since);
    if (fd < 0)
        return;
    if (pid == attempt->query->waiter) {
        attempt->waiter_fd = fd;
    } else if (attempt->other) {
        attempt->several = true;
    } else {
        attempt->other = pid;
        attempt->other_fd = fd;
    }
}

static void list_children(pid_t pid, struct tid_list *children)
{
    struct tid_list threads = {0};
    struct buffer text = {0};
    children->count = 0;
    process_list_threads(pid, &threads);
    for (size_t i = 0; i < threads.count; i++) {
        char name[48];
        snprintf(name, sizeof name, "task/%d/children", threads.ids[i]);
        char *rest = task_read_file(pid, name, &text) ? text.data : NULL;
        for (pid_t child; rest && (child = (pid_t)strtol(rest, &rest, 10)) > 0;)
            ARRAY_PUSH(children->ids, children->count, children->capacity, child);
    }
    buffer_free(&text);
    free(threads.ids);
}

/* A child has from its birth whatever it inherits, so any reading of it will do. */
static void consider_children(struct attempt *attempt, pid_t pid)
{
    if (pid <= 0 || attempt->several)
        return;
    struct table *table = recent_map_get(&attempt->holders->tables, (uint64_t)pid);
    if (table->children_at < attempt->since - SAME_ROUND && may_work(attempt)) {
        list_children(pid, &table->children);
        table->children_at = clock_now();
    }
    for (size_t i = 0; i < table->children.count; i++)
        consider(attempt, table->children.ids[i], 1);
}

static void consider_family(struct attempt *attempt, pid_t pid)
{
    const struct table *table = recent_map_get(&attempt->holders->tables, (uint64_t)pid);
    bool got_it_later = table->earlier.count && find_file(attempt, &table->files) &&
                        !find_file(attempt, &table->earlier);
    struct thread_stat stat;
    if (!got_it_later && may_work(attempt) && thread_read_stat(pid, pid, &stat)) {
        consider(attempt, stat.parent, attempt->since);
        /* The children of init are mostly unrelated. */
        if (stat.parent != 1)
            consider_children(attempt, stat.parent);
    }
    consider_children(attempt, pid);
}

static void consider_known(struct attempt *attempt)
{
    const struct recent_map *tables = &attempt->holders->tables;
    for (size_t i = 0; i < tables->items.count; i++)
        if (find_file(attempt, &((const struct table *)recent_map_at(tables, i))->files))
            consider(attempt, (pid_t)tables->items.entries[i].key, 1);
}

static bool has_found(const struct attempt *attempt)
{
    return attempt->other || attempt->waiter_fd >= 0;
}

static void reverse(pid_t *ids, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        pid_t id = ids[i];
        ids[i] = ids[count - 1 - i];
        ids[count - 1 - i] = id;
    }
}

/* /proc lists pids in order. Those above the latest are from before they wrapped around. */
void holders_list_processes(struct tid_list *list)
{
    struct buffer load = {0};
    process_list_all(list);
    buffer_read_file(&load, "/proc/loadavg");
    const char *last = strrchr(buffer_text(&load), ' ');
    long latest = last ? strtol(last, NULL, 10) : 0;
    buffer_free(&load);
    size_t newer = 0;
    while (newer < list->count && list->ids[newer] <= latest)
        newer++;
    reverse(list->ids, newer);
    if (newer < list->count)
        reverse(list->ids + newer, list->count - newer);
}

static void search_all(struct attempt *attempt)
{
    struct holders *holders = attempt->holders;
    if (has_found(attempt) || !may_work(attempt))
        return;
    if (holders->listed_at < attempt->since) {
        holders->listed_at = clock_now();
        holders_list_processes(&holders->all);
    }
    for (size_t i = 0; i < holders->all.count && !has_found(attempt) && !attempt->stopped; i++)
        consider(attempt, holders->all.ids[i], attempt->since);
}

static void run_search(struct attempt *attempt)
{
    pid_t waiter = attempt->query->waiter;
    consider_known(attempt);
    attempt->skips_long_lists = true;
    if (!has_found(attempt))
        consider(attempt, attempt->holders->last_found, attempt->since);
    if (!has_found(attempt))
        consider(attempt, waiter, attempt->since);
    if (!has_found(attempt))
        consider_family(attempt, waiter);
    search_all(attempt);
    attempt->skips_long_lists = false;
    search_all(attempt);
    if (!attempt->other && attempt->waiter_fd >= 0)
        consider_family(attempt, waiter);
    if (attempt->other)
        consider_family(attempt, attempt->other);
}

static struct attempt begin_attempt(struct holders *holders, const struct holder_query *query,
                                    struct search *search)
{
    if (!search->since)
        search->since = clock_now();
    return (struct attempt){
        .holders = holders, .query = query, .since = search->since, .waiter_fd = -1};
}

static void end_search(struct search *search, int64_t first, int64_t last)
{
    search->interval = clock_earlier(search->interval < first ? first : search->interval * 4, last);
    search->check_at = clock_now() + search->interval;
    search->since = 0;
}

static void keep_result(struct search *search, const struct attempt *attempt)
{
    pid_t pid = attempt->other ? attempt->other : attempt->query->waiter;
    search->holder = (struct holder){0};
    search->file = (struct open_file){
        .key = attempt->query->key, .fd = attempt->other ? attempt->other_fd : attempt->waiter_fd};
    struct thread_stat stat;
    if (has_found(attempt) && !attempt->several && thread_read_stat(pid, pid, &stat)) {
        search->holder.pid = pid;
        memcpy(search->holder.name, stat.name, strnlen(stat.name, PROCESS_NAME_LENGTH));
    }
    if (attempt->other)
        attempt->holders->last_found = attempt->other;
    if (has_found(attempt))
        end_search(search, FIRST_CHECK, LAST_CHECK);
    else
        end_search(search, FIRST_RETRY, LAST_RETRY);
}

static struct search *get_search(struct holders *holders, const struct holder_query *query,
                                 uint64_t asker)
{
    return recent_map_get(&holders->searches,
                          hash_mix(hash_mix(0, file_key(query->key, query->access)), asker));
}

bool holders_find(struct holders *holders, const struct holder_query *query, struct holder *holder)
{
    struct search *search = get_search(holders, query, (uint64_t)query->waiter);
    if (search->holder.pid && !open_file_is_held(search->holder.pid, &search->file))
        *search = (struct search){0};
    if (clock_now() >= search->check_at) {
        struct attempt attempt = begin_attempt(holders, query, search);
        if (may_work(&attempt))
            run_search(&attempt);
        if (!attempt.stopped || attempt.several)
            keep_result(search, &attempt);
    }
    *holder = search->holder;
    return search->check_at;
}

bool holders_check(struct holders *holders, const struct holder_query *query, pid_t pid)
{
    struct search *search =
        get_search(holders, query, hash_mix((uint64_t)query->waiter, (uint32_t)pid));
    if (search->check_at)
        return search->holder.pid;
    struct attempt attempt = begin_attempt(holders, query, search);
    attempt.skips_long_lists = true;
    struct thread_stat stat;
    if (pid == HOLDER_PARENT)
        pid = thread_read_stat(query->waiter, query->waiter, &stat) ? stat.parent : 0;
    search->holder.pid = pid > 0 && find_descriptor(&attempt, pid, attempt.since) >= 0 ? pid : 0;
    search->check_at = attempt.stopped ? 0 : INT64_MAX;
    return search->holder.pid;
}
