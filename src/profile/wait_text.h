/* A wait in words, for reports, the viewer and exported frames. */
#ifndef WALLPROF_PROFILE_WAIT_TEXT_H
#define WALLPROF_PROFILE_WAIT_TEXT_H

#include "profile/profile.h"

/* The object without its peer: "mutex cache_lock", "fdatasync /srv/cache.db", "8 connections to
 * 127.0.0.1:8081", "a timer". With `counted` false it is "connections to", which stays the same as
 * they come and go. "" if nothing is known. The caller frees it. */
char *wait_text(const struct profile *profile, const struct activity *activity, bool counted);

#endif
