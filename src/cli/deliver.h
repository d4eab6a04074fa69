/* Hands a profile to the user, as the command line asks: a file, a report or the viewer. */
#ifndef WALLPROF_CLI_DELIVER_H
#define WALLPROF_CLI_DELIVER_H

#include "cli/backup.h"
#include "cli/save_offer.h"

/* Finds a bad -o, --bundle, --debug-dir or --sysroot before any work is done. */
bool deliver_check(const struct options *options, struct error *error);

/* Whether deliver() would open the viewer. */
bool deliver_is_interactive(const struct options *options);

/* `base` may be NULL. Does nothing if a bundle is all that was asked for. */
bool deliver(const struct options *options, const struct profile *profile,
             const struct profile *base, struct error *error);

/* Whether a recording goes to no file or report, but to the viewer, even on a terminal that has
 * hung up. */
bool deliver_offers_saving(const struct options *options);

/* deliver() for a profile that is in no file yet, which the viewer then offers to save. */
bool deliver_recording(const struct options *options, const struct profile *profile,
                       const struct profile *base, struct save_offer *offer, struct error *error);

/* Saves a whole recording that could not be delivered wherever there is room, or else prints
 * it, and says where it went. Ends the backup. */
void deliver_elsewhere(const struct profile *profile, struct backup *backup);

#endif
