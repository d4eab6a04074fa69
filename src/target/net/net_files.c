#include "target/net/net_files.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "target/task.h"

enum {
    ROWS_PER_STEP = 128,
    UNIX_ACCEPTS = 1 << 16, /* in the column of flags */
    UNIX_CONNECTED = 3,     /* in the column of states */
};

FILE *net_file_open(pid_t tid, enum socket_table table)
{
    static const char *const names[TABLE_COUNT] = {
        [TABLE_TCP4] = "net/tcp",  [TABLE_TCP6] = "net/tcp6", [TABLE_UDP4] = "net/udp",
        [TABLE_UDP6] = "net/udp6", [TABLE_UNIX] = "net/unix",
    };
    return fopen(task_path(tid, names[table]).text, "re");
}

size_t net_file_count_tcp(pid_t tid, enum socket_table table)
{
    const char *label = table_is_ipv6(table) ? "TCP6: inuse " : "TCP: inuse ";
    struct buffer text = {0};
    task_read_file(tid, table_is_ipv6(table) ? "net/sockstat6" : "net/sockstat", &text);
    const char *found = strstr(buffer_text(&text), label);
    size_t count = found ? strtoul(found + strlen(label), NULL, 10) : SIZE_MAX;
    buffer_free(&text);
    return count;
}

/* Cuts off the first `count` columns, and returns the rest of the line; NULL if it has fewer. */
static char *split(char *line, char **columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!line)
            return NULL;
        line += strspn(line, " ");
        columns[i] = strsep(&line, " \n");
    }
    return line;
}

/* "0100007F:1F90": words of 32 bits as they are in memory, and a port. */
static bool parse_endpoint(const char *text, bool ipv6, struct endpoint *endpoint)
{
    uint32_t words[4];
    size_t count = ipv6 ? 4 : 1;
    if (strcspn(text, ":") != count * 8 || !text[count * 8])
        return false;
    for (size_t i = 0; i < count; i++) {
        char word[9] = "";
        memcpy(word, text + i * 8, 8);
        words[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    *endpoint = endpoint_make(words, ipv6, (uint16_t)strtoul(text + count * 8 + 1, NULL, 16));
    return true;
}

static bool parse_inet(char *line, struct socket_entry *entry)
{
    char *columns[10];
    if (!split(line, columns, COUNT_OF(columns)))
        return false;
    entry->state = (uint8_t)strtoul(columns[3], NULL, 16);
    entry->inode = (uint32_t)strtoul(columns[9], NULL, 10);
    return parse_endpoint(columns[1], table_is_ipv6(entry->table), &entry->local) &&
           parse_endpoint(columns[2], table_is_ipv6(entry->table), &entry->remote);
}

static bool parse_unix(char *line, struct socket_facts *facts)
{
    char *columns[7];
    const char *path = split(line, columns, COUNT_OF(columns));
    if (!path)
        return false;
    unix_path_text(path, strcspn(path, "\n"), facts->path);
    facts->entry.state = strtoul(columns[3], NULL, 16) & UNIX_ACCEPTS      ? SOCKET_LISTEN
                         : strtoul(columns[5], NULL, 16) == UNIX_CONNECTED ? SOCKET_ESTABLISHED
                                                                           : SOCKET_CLOSE;
    facts->entry.unix_datagram = strtoul(columns[4], NULL, 16) == SOCK_DGRAM;
    facts->entry.unix_named = *facts->path;
    facts->entry.inode = (uint32_t)strtoul(columns[6], NULL, 10);
    return true;
}

enum listing_step net_file_step(FILE *file, enum socket_table table, socket_receiver *receive,
                                void *context)
{
    for (int row = 0; row < ROWS_PER_STEP; row++) {
        char line[512];
        if (!fgets(line, sizeof line, file))
            return LISTING_ENDED;
        struct socket_facts facts = {.entry.table = (uint8_t)table};
        if (table == TABLE_UNIX ? parse_unix(line, &facts) : parse_inet(line, &facts.entry))
            receive(context, &facts);
    }
    return LISTING_MORE;
}
