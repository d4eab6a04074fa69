#include "engine/trace/tracepoints.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/buffer.h"

static bool number_after(const char *text, const char *label, unsigned *number)
{
    const char *found = strstr(text, label);
    if (found)
        *number = (unsigned)strtoul(found + strlen(label), NULL, 10);
    return found != NULL;
}

static bool parse_field(const char *format, const char *name, struct tracepoint_field *field)
{
    char label[64];
    snprintf(label, sizeof label, " %s;", name);
    const char *line = strstr(format, label);
    return line && number_after(line, "offset:", &field->offset) &&
           number_after(line, "size:", &field->size) && field->size <= sizeof(uint64_t);
}

bool tracepoint_parse(const char *format, const char *subject, struct tracepoint *point)
{
    return number_after(format, "\nID: ", &point->id) &&
           parse_field(format, "common_type", &point->type) &&
           parse_field(format, "common_flags", &point->flags) &&
           parse_field(format, "common_pid", &point->current) &&
           parse_field(format, subject, &point->subject);
}

uint64_t field_value(struct tracepoint_field field, const uint8_t *data, size_t length)
{
    if ((size_t)field.offset + field.size > length)
        return 0;
    uint64_t value = 0;
    for (unsigned i = field.size; i-- > 0;)
        value = value << 8 | data[field.offset + i];
    return value;
}

static bool read_point(int root, const char *path, const char *subject, struct tracepoint *point)
{
    int fd = openat(root, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct buffer text = {0};
    bool found = buffer_read_fd(&text, fd) && tracepoint_parse(buffer_text(&text), subject, point);
    buffer_free(&text);
    close(fd);
    return found;
}

/* Closes `root`, which may be -1. */
static bool read_points(int root, struct tracepoints *points)
{
    if (root < 0)
        return false;
    bool found =
        read_point(root, "events/sched/sched_switch/format", "prev_state", &points->sched_switch) &&
        read_point(root, "events/sched/sched_waking/format", "pid", &points->sched_waking);
    close(root);
    return found;
}

/* No other process can see this mount, and it ends with the descriptor. */
static int mount_unattached(void)
{
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    int root = -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    close(context);
    return root;
}

bool tracepoints_find(struct tracepoints *points)
{
    /* With O_PATH alone, the older place under debugfs is not mounted by being looked at. */
    return read_points(open("/sys/kernel/tracing", O_PATH | O_CLOEXEC), points) ||
           read_points(open("/sys/kernel/debug/tracing", O_PATH | O_CLOEXEC), points) ||
           read_points(mount_unattached(), points);
}
