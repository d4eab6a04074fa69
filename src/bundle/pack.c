/* Writes the archive of a bundle whose steps are over. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/outfile.h"
#include "bundle/archive.h"
#include "bundle/contents.h"

static void drop_core(struct bundle *self, const struct error *why)
{
    message("the core is left out of the bundle: %s", why->cause);
    if (!self->options.core->path)
        unlink(self->core);
    free(self->core);
    self->core = NULL;
    for (struct step *step = self->steps; step < self->steps + self->step_count; step++)
        if (strcmp(step->name, CORE_STEP) == 0)
            step->outcome =
                step_set_result(step, interrupt_wants_stop() ? OUTCOME_INTERRUPTED : OUTCOME_FAILED,
                                "it was written, but not packed: %s", why->cause);
}

/* Frees `text`. */
static bool add_text(struct bundle *self, const char *name, char *text, struct error *error)
{
    bool added = bundle_add_text(self, name, text, strlen(text), error);
    free(text);
    return added;
}

static bool write_archive(struct bundle *self, struct error *error)
{
    struct outfile file;
    if (!outfile_open(&file, self->options.path, 0600, error))
        return false;
    struct archive_job job = {
        .fd = fileno(file.stream),
        .name = self->options.path,
        .folder = self->folder,
        .members = (const char *const *)self->members,
        .member_count = self->member_count,
        .core_name = self->core_name,
        .core_path = bundle_packs_core(self) ? self->core : NULL,
        /* Only a file can be begun again without the core. */
        .wake_fd = bundle_packs_core(self) && file.temporary ? interrupt_fd() : -1,
        .progress = &self->progress,
    };
    bool packed = archive_pack(&job, error);
    progress_erase(&self->progress);
    if (packed)
        return outfile_commit(&file, error);
    outfile_discard(&file);
    return false;
}

static bool pack_what_fits(struct bundle *self, struct error *error)
{
    if (interrupt_wants_stop())
        message("interrupted, so packing what is done%s",
                bundle_packs_core(self) ? "; Ctrl-C again leaves out the core" : "");
    for (;;) {
        interrupt_reset();
        if (add_text(self, BUNDLE_SUMMARY, summary_text(self), error) &&
            add_text(self, BUNDLE_MANIFEST, manifest_text(self), error) &&
            write_archive(self, error))
            return true;
        if (interrupt_wants_suspension() && !interrupt_wants_stop())
            interrupt_suspend();
        else if (bundle_packs_core(self) && bundle_goes_to_file(self))
            drop_core(self, error);
        else
            return error_context(error, "cannot write the bundle %s", self->options.path);
    }
}

static void report_bundle(const struct bundle *self)
{
    struct stat status;
    const char *path = self->options.path;
    if (!self->options.record->quiet && bundle_goes_to_file(self) && stat(path, &status) == 0)
        message("wrote %s (%s)", self->options.record->is_via_server ? "the bundle" : path,
                text_size((uint64_t)status.st_size).text);
    if (summary_holds_memory(self))
        message("%s", SECRETS_WARNING);
}

bool bundle_pack(struct bundle *self, struct error *error)
{
    if (!pack_what_fits(self, error))
        return false;
    report_bundle(self);
    return true;
}
