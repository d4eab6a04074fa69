#include "cli/backup.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/outfile.h"
#include "format/format.h"

typedef bool profile_saver(const struct profile *profile, const char *path);

static bool save_named(const struct profile *profile, const char *path)
{
    struct error error;
    return format_save(format_named("gdbpmp"), &(struct view){.profile = profile},
                       &(struct report_options){0}, path, &error);
}

/* Without gdbpmp's pickle, which needs names and is the slow part. */
static bool save_unfinished(const struct profile *profile, const char *path)
{
    struct error error;
    struct outfile file;
    if (!outfile_open(&file, path, 0600, &error))
        return false;
    struct profile marked = *profile;
    marked.traits |= NAMING_UNFINISHED;
    struct view view = {.profile = &marked};
    if (format_write(&format_gzipped_json, &view, NULL, file.stream, &error))
        return outfile_commit(&file, &error);
    outfile_discard(&file);
    return false;
}

static char *save_anywhere(profile_saver *save, const struct profile *profile, const char *ending)
{
    const char *folders[] = {path_temporary_folder(), ".", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char *path = must_format("%s/wallprof-%d-XXXXXX%s", folders[i], profile->meta.pid, ending);
        int fd = mkstemps(path, (int)strlen(ending));
        if (fd >= 0) {
            close(fd);
            if (save(profile, path))
                return path;
            unlink(path);
        }
        free(path);
    }
    return NULL;
}

char *backup_save_named(const struct profile *profile)
{
    return save_anywhere(save_named, profile, ".data");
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

void backup_save(struct backup *backup, const struct profile *profile)
{
    if (backup->path)
        save_unfinished(profile, backup->path);
    else if ((backup->path = save_anywhere(save_unfinished, profile, ".json.gz")))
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
