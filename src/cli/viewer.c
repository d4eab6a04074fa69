#include "cli/viewer.h"

bool viewer_is_usable(void)
{
    return false;
}

bool viewer_show(const struct options *options, const struct profile *profile,
                 const struct profile *base, const struct viewer_feed *feed, struct error *error)
{
    (void)options, (void)profile, (void)base, (void)feed;
    return error_set(error, "this wallprof was built without the viewer");
}
