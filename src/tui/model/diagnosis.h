/* The findings, the stalls and the judge of time for the viewer's profile. Each is computed when it
 * is first asked for, and kept until the profile or a filter changes. */
#ifndef WALLPROF_TUI_MODEL_DIAGNOSIS_H
#define WALLPROF_TUI_MODEL_DIAGNOSIS_H

#include "analysis/findings.h"

/* Starts as {0}. What it returns is valid until diagnosis_follow() gets another profile or filter.
 */
struct diagnosis {
    const struct profile *profile;
    struct view_options options;
    struct time_judge *judge;
    struct stall_list stalls;
    struct findings findings;
    bool has_stalls, has_findings;
};

/* Drops what no longer holds. The options must have given a view of the profile. Their strings and
 * the profile must last until the next call has returned. */
void diagnosis_follow(struct diagnosis *diagnosis, const struct profile *profile,
                      const struct view_options *options);
/* Leaves it as {0}. */
void diagnosis_close(struct diagnosis *diagnosis);

NEVER_NULL struct time_judge *diagnosis_judge(struct diagnosis *diagnosis);
NEVER_NULL const struct stall_list *diagnosis_stalls(struct diagnosis *diagnosis);
/* Fails, saying so, if the profile cannot serve the options. */
const struct findings *diagnosis_findings(struct diagnosis *diagnosis, struct error *error);
/* The same, but NULL if the profile is so large that computing them now would hold up a key. */
const struct findings *diagnosis_findings_if_quick(struct diagnosis *diagnosis);

#endif
