#include "cli/closing.h"

#include <stdlib.h>
#include <string.h>

#include "profile/weight.h"
#include "report/deadlocks.h"
#include "report/why.h"

enum {
    MOST_LINES = 3
};

void closing_tell_deadlocks(const struct options *options, const struct profile *profile)
{
    struct deadlock_list list = deadlocks_find(profile);
    for (size_t i = 0; i < list.count; i++) {
        char *text = deadlock_text(profile, &list.deadlocks[i]);
        message("%s", text);
        free(text);
    }
    if (list.count && !options->locks && !options->waits && !options->why)
        message("--locks shows where each of them waits");
    deadlocks_free(&list);
}

static void tell_lines(char *text)
{
    for (size_t line = 0; text && line < MOST_LINES; line++)
        message("%s%s", line ? "  " : "", strsep(&text, "\n"));
}

void closing_tell_finding(const struct options *options, const struct profile *profile)
{
    struct error ignored;
    struct findings findings;
    char *caution = weight_caution(profile);
    bool has_few_samples = caution != NULL;
    free(caution);
    if (options->record.quiet || options->why || has_few_samples ||
        !findings_open(&findings, profile, &(struct view_options){0}, &ignored))
        return;
    if (findings.count && !findings.items[0].deadlock) {
        char *text = finding_text(&findings, &findings.items[0]);
        tell_lines(text);
        free(text);
    }
    if (findings.count > 1)
        message("--why gives all %zu findings", findings.count);
    else if (findings.count)
        message("--why gives the whole diagnosis");
    findings_close(&findings);
}
