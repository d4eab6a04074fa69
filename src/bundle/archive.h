/* Writes a compressed tar archive, with runs of zeros stored as holes. */
#ifndef WALLPROF_BUNDLE_ARCHIVE_H
#define WALLPROF_BUNDLE_ARCHIVE_H

#include "base/error.h"
#include "base/progress.h"

struct archive_member {
    char *name; /* in the archive */
    char *path; /* of its contents */
};

struct archive_job {
    int fd;
    const char *name; /* .zst or .tzst chooses zstd, .tar nothing, and any other ending gzip */
    const struct archive_member *members;
    size_t member_count;
    int wake_fd; /* it gives up once this is readable; or -1 */
    struct progress *progress;
};

/* On failure, what has been written is no archive. */
bool archive_pack(const struct archive_job *job, struct error *error);

#endif
