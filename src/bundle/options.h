/* What a bundle is to hold, and where it goes. */
#ifndef WALLPROF_BUNDLE_OPTIONS_H
#define WALLPROF_BUNDLE_OPTIONS_H

#include "record/recorder.h"

#define BUNDLE_PROFILE "gdbpmp.data"

struct bundle_order {
    const char *path; /* its ending chooses the compression */
    bool gcore;
    const char *core_path; /* where to keep the core as well; or NULL */
    const char *invocation;
    const struct record_options *record;
};

#endif
