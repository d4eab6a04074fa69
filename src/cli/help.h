/* Every option with its help text. man/wallprof.1 says the same at length. */
#ifndef WALLPROF_CLI_HELP_H
#define WALLPROF_CLI_HELP_H

#include <argp.h>

/* The keys of the options that have no letter. */
enum option_key {
    KEY_ENGINE = 256,
    KEY_DURATION,
    KEY_MAX_PAUSE,
    KEY_MAX_DEPTH,
    KEY_GCORE,
    KEY_BUNDLE,
    KEY_VIA,
    KEY_REMOTE,
    KEY_SYSROOT,
    KEY_LIVE,
    KEY_DEBUG_DIR,
    KEY_QUIET,
    KEY_ON_CPU,
    KEY_OFF_CPU,
    KEY_GROUP,
    KEY_HIDE_IDLE,
    KEY_FOCUS,
    KEY_IGNORE,
    KEY_SHORT_NAMES,
    KEY_LINES,
    KEY_KERNEL,
    KEY_WAKERS,
    KEY_FROM,
    KEY_TO,
    KEY_DIFF,
    KEY_DIFF_BY,
    KEY_FAIL_ABOVE,
    KEY_LOCKS,
    KEY_INFO,
    KEY_FORMAT,
};

extern const struct argp_option help_options[];
extern const char help_usage[];
extern const char help_text[];

#endif
