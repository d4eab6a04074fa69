/* Writes a compressed tar archive, with runs of zeros stored as holes. */
#ifndef WALLPROF_BUNDLE_ARCHIVE_H
#define WALLPROF_BUNDLE_ARCHIVE_H

#include "base/error.h"
#include "base/progress.h"

struct archive_job {
    int fd;
    const char *name;   /* .zst or .tzst chooses zstd, .tar nothing, and any other ending gzip */
    const char *folder; /* where the members are */
    const char *const *members;
    size_t member_count;
    const char *core_name, *core_path; /* it goes last, with its holes; the path may be NULL */
    int wake_fd;                       /* it gives up once this is readable; or -1 */
    struct progress *progress;
};

/* On failure, what has been written is no archive. */
bool archive_pack(const struct archive_job *job, struct error *error);

#endif
