/* summary.txt: a page for whoever reads the ticket. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "bundle/contents.h"
#include "profile/processes.h"
#include "profile/weight.h"
#include "report/why.h"

enum {
    LINE_LIMIT = 400
};

static void add_line(struct buffer *out, const char *format, ...) PRINTF_LIKE(2, 3);

static void add_line(struct buffer *out, const char *format, ...)
{
    char *line = FORMAT_ARGUMENTS(format);
    text_append_printable(out, line, strnlen(line, LINE_LIMIT));
    buffer_append_text(out, strlen(line) > LINE_LIMIT ? "...\n" : "\n");
    free(line);
}

static void add_origin(struct buffer *out, const struct profile *profile)
{
    const struct metadata *meta = &profile->meta;
    add_line(out, "Process:  %s, pid %d", profile_text(profile, meta->process), meta->pid);
    if (has_several_processes(profile))
        add_line(out, "          and %zu more, which manifest.json lists",
                 profile->process_count - 2);
    add_line(out, "Command:  %s", profile_text(profile, meta->command));
    add_line(out, "Host:     %s, Linux %s %s", profile_text(profile, meta->host),
             profile_text(profile, meta->kernel), profile_text(profile, meta->machine));
    add_line(out, "Taken:    %s by %s, %s engine", text_date(meta->started).text,
             profile_text(profile, meta->recorder), profile_text(profile, meta->engine));
    for (size_t i = 0; i < profile->note_count; i++)
        add_line(out, "Note:     %s", profile_text(profile, profile->notes[i].text));
}

static void add_members(struct buffer *out, const struct bundle *self)
{
    struct buffer names = {0};
    for (size_t i = 0; i < self->member_count; i++)
        if (strcmp(self->members[i], BUNDLE_SUMMARY) != 0 &&
            strcmp(self->members[i], BUNDLE_MANIFEST) != 0)
            buffer_printf(&names, "%s, ", self->members[i]);
    if (bundle_packs_core(self))
        buffer_printf(&names, "%s, ", self->core_name);
    add_line(out, "Holds:    %s" BUNDLE_MANIFEST, buffer_text(&names));
    buffer_free(&names);
    add_line(out, "          %s",
             bundle_has_file(self, BUNDLE_PROFILE)
                 ? "wallprof -i opens this archive; gdbpmp opens " BUNDLE_PROFILE
             : bundle_packs_core(self) ? "wallprof -i opens the core, once it is unpacked"
                                       : "there is no profile");
    if (summary_holds_memory(self))
        add_line(out, "Take care: " SECRETS_WARNING ".");
}

/* In the local time zone, as the report's times are. */
static void add_steps(struct buffer *out, const struct bundle *self)
{
    const struct profile *profile = self->profile;
    int64_t origin = profile->meta.started;
    char zone[32] = "";
    struct tm parts;
    if (localtime_r(&(time_t){origin / 1000000}, &parts))
        strftime(zone, sizeof zone, "%Z", &parts);
    buffer_append_char(out, '\n');
    add_line(out, "Steps, with times in %s:", zone);
    for (const struct step *step = self->steps; step < self->steps + self->step_count; step++) {
        char when[80] = "";
        if (step->started)
            snprintf(when, sizeof when, "%s to %s",
                     moment_text(profile, step->started - origin).text,
                     moment_text(profile, step_ended(step) - origin).text);
        add_line(out, "  %-24s  %-12s %s: %s", when, step_title(self, step).text,
                 outcome_name(step->outcome), step->detail.cause);
    }
}

static void add_findings(struct buffer *out, const struct profile *profile)
{
    struct findings findings;
    struct error ignored;
    if (profile_weight(profile) <= 0 ||
        !findings_open(&findings, profile, &(struct view_options){0}, &ignored))
        return;
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (stream) {
        report_why(stream, &findings, &(struct report_options){0});
        if (fclose(stream) == 0)
            buffer_printf(out, "\n%s", text);
    }
    free(text);
    findings_close(&findings);
}

bool summary_holds_memory(const struct bundle *self)
{
    return bundle_packs_core(self) || self->has_backtraces || bundle_has_file(self, PERF_DATA);
}

char *summary_text(const struct bundle *self)
{
    struct buffer out = {0};
    add_origin(&out, self->profile);
    add_members(&out, self);
    add_steps(&out, self);
    add_findings(&out, self->profile);
    return buffer_take(&out);
}
