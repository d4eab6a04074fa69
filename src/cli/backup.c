#include "cli/backup.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/outfile.h"
#include "format/format.h"

static bool save(const struct format *format, const struct profile *profile, const char *path)
{
    struct error error;
    struct outfile file;
    if (!outfile_open(&file, path, 0600, &error))
        return false;
    struct view view = {.profile = profile};
    if (format_write(format, &view, &(struct report_options){0}, file.stream, &error))
        return outfile_commit(&file, &error);
    outfile_discard(&file);
    return false;
}

static char *save_anywhere(const struct format *format, const struct profile *profile,
                           const char *ending)
{
    const char *folders[] = {path_temporary_folder(), ".", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char *path = must_format("%s/wallprof-%d-XXXXXX%s", folders[i], profile->meta.pid, ending);
        int fd = mkstemps(path, (int)strlen(ending));
        if (fd >= 0) {
            close(fd);
            if (save(format, profile, path))
                return path;
            unlink(path);
        }
        free(path);
    }
    return NULL;
}

char *backup_save_named(const struct profile *profile)
{
    return save_anywhere(format_named("gdbpmp"), profile, ".data");
}

static void print_path(const char *path)
{
    message("the samples are kept in %s; wallprof -i opens that, and finishes their names", path);
}

/* A separate process prints the path, since no handler of ours would run on SIGKILL. */
static void start_reporter(struct backup *backup)
{
    backup->reporter = child_start_helper("backup-reporter", &backup->reporter_fd);
    if (backup->reporter == 0) {
        clock_wait(INT64_MAX, backup->reporter_fd);
        print_path(backup->path);
        _exit(0);
    }
}

/* Without gdbpmp's pickle, which needs names and is the slow part. */
void backup_save(struct backup *backup, const struct profile *profile)
{
    struct profile marked = *profile;
    marked.traits |= NAMING_UNFINISHED;
    if (backup->path)
        save(&format_gzipped_json, &marked, backup->path);
    else if ((backup->path = save_anywhere(&format_gzipped_json, &marked, ".json.gz")))
        start_reporter(backup);
}

void backup_end(struct backup *backup, bool keep)
{
    if (backup->reporter > 0) {
        child_stop(backup->reporter, SIGKILL, SECOND);
        close(backup->reporter_fd);
    }
    if (backup->path && keep)
        print_path(backup->path);
    else if (backup->path)
        unlink(backup->path);
    free(backup->path);
    *backup = (struct backup){0};
}
