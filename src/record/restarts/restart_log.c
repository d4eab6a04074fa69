#include "record/restarts/restart_log.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#define LINE_INTERVAL (300 * SECOND)
enum {
    LINES_AT_ONCE = 5
};

static struct buffer describe(const char *name, pid_t pid)
{
    struct buffer line = {0};
    text_append_printable(&line, name, strlen(name));
    buffer_printf(&line, " (pid %d)", pid);
    return line;
}

static void append_date(struct buffer *line)
{
    char date[32];
    struct tm parts;
    if (localtime_r(&(time_t){time(NULL)}, &parts) && strftime(date, sizeof date, "%F %T", &parts))
        buffer_printf(line, " at %s", date);
}

static bool has_room(const struct restart_log *log, int64_t time)
{
    return log->paid_until - time <= (LINES_AT_ONCE - 1) * LINE_INTERVAL;
}

bool restart_log_end(struct restart_log *log, const char *name, pid_t pid, int64_t time)
{
    if (!has_room(log, time)) {
        log->untold++;
        return false;
    }
    log->paid_until = MAX(log->paid_until, time) + LINE_INTERVAL;
    struct buffer line = describe(name, pid);
    buffer_append_text(&line, " ended");
    append_date(&line);
    if (log->untold)
        buffer_printf(&line, ", and %" PRIu64 " more since the last such line", log->untold);
    else if (!has_room(log, time))
        buffer_append_text(&line, "; while this goes on, it is told only every 5 minutes");
    message("%s", line.data);
    buffer_free(&line);
    log->untold = 0;
    return true;
}

void restart_log_successor(const char *name, pid_t pid, int64_t ended_at)
{
    struct buffer line = describe(name, pid);
    message("%s took its place %s later, and is being recorded", line.data,
            text_duration(clock_seconds(clock_now() - ended_at)).text);
    buffer_free(&line);
}

void restart_log_finish(struct restart_log *log)
{
    if (log->untold)
        message("%" PRIu64 " more daemon%s ended since the last such line", log->untold,
                text_plural(log->untold));
    log->untold = 0;
}
