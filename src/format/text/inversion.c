#include "format/text/inversion.h"

#include "format/text/orientation.h"
#include "profile/copy.h"

struct turning {
    struct import *import;
    struct profile_copy copy;
    bool has_false_ends;
    double threshold;
};

static stack_id turn_stack(struct turning *turning, stack_id stack, double percent)
{
    const struct profile *from = turning->copy.from;
    struct profile *to = turning->copy.to;
    stack_id turned = 0;
    if (turning->has_false_ends && orientation_ends_unknown(from, stack))
        stack = from->stacks[stack].parent;
    else if (stack && !orientation_ends_in_entry(from, stack) &&
             (turning->has_false_ends || percent < turning->threshold))
        turned = profile_stack(to, 0, profile_named_frame(to, FRAME_NAME_CUT));
    for (; stack; stack = from->stacks[stack].parent)
        turned = profile_stack(to, turned, copy_frame(&turning->copy, from->stacks[stack].frame));
    return turned;
}

static void turn_thread(struct turning *turning, const struct thread *thread)
{
    size_t index = copy_thread(&turning->copy, thread);
    double total = thread_weight(thread);
    for (size_t i = 0; i < thread->run_count && !turning->import->lines.failed; i++) {
        struct run run = thread->runs[i];
        run.activity.stack = turn_stack(turning, run.activity.stack, 100 * run.weight / total);
        import_run(turning->import, index, &run);
    }
}

void inversion_undo(struct import *import, double threshold)
{
    struct profile *from = import->profile;
    if (import->lines.failed)
        return;
    enum orientation orientation = orientation_of(from);
    if (orientation == ORIENTATION_DOUBTFUL)
        import_warn(import, "the report may be inverted, since stacks end in main, clone or the "
                            "like; it was read as it stands, and -v turns it around");
    if (orientation != ORIENTATION_INVERTED && orientation != ORIENTATION_FALSE_ENDS)
        return;

    struct turning turning = {
        .import = import,
        .has_false_ends = orientation == ORIENTATION_FALSE_ENDS,
        .threshold = threshold,
    };
    import->profile = profile_new(from->traits);
    import->budget = (struct budget){.reader_bytes = budget_memory(&import->budget, from)};
    copy_begin(&turning.copy, from, import->profile);
    copy_header(&turning.copy);
    for (size_t t = 0; t < from->thread_count; t++)
        turn_thread(&turning, &from->threads[t]);
    copy_end(&turning.copy);
    profile_free(from);
    profile_note(import->profile, "the report was inverted, and was turned around");
}
