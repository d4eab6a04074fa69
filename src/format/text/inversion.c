#include "format/text/inversion.h"

#include <stdlib.h>
#include <string.h>

#include "profile/copy.h"

/* The weight of the stacks that speak for each reading. */
struct evidence {
    double forward, inverted;
    double with_false_end; /* the part of `inverted` that ends in a "???" of gdbpmp's making */
};

static const char *innermost_name(const struct profile *profile, stack_id stack)
{
    return profile_text(profile, profile->frames[profile->stacks[stack].frame].name);
}

static bool ends_in_entry(const struct profile *profile, stack_id stack)
{
    static const char *const entries[] = {
        "main",
        "_start",
        "clone",
        "clone3",
        "__clone",
        "__clone3",
        "__GI___clone",
        "__GI___clone3",
        "start_thread",
        "thread_start",
        "runtime.goexit",
        "runtime.main",
        "__libc_start_main",
        "__libc_start_call_main",
        FRAME_NAME_CUT,
    };
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (strcmp(innermost_name(profile, stack), entries[i]) == 0)
            return true;
    return false;
}

static bool ends_unknown(const struct profile *profile, stack_id stack)
{
    return strcmp(innermost_name(profile, stack), FRAME_NAME_UNKNOWN) == 0;
}

static void weigh(struct evidence *evidence, const struct profile *profile, const struct run *run)
{
    stack_id leaf = run->activity.stack, root = leaf;
    while (profile->stacks[root].parent)
        root = profile->stacks[root].parent;
    bool has_false_end =
        ends_unknown(profile, leaf) && ends_in_entry(profile, profile->stacks[leaf].parent);
    bool is_forward = ends_in_entry(profile, root);
    bool is_inverted = has_false_end || ends_in_entry(profile, leaf);
    if (is_forward == is_inverted)
        return;
    *(is_forward ? &evidence->forward : &evidence->inverted) += run->weight;
    evidence->with_false_end += has_false_end ? run->weight : 0;
}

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
    if (turning->has_false_ends && ends_unknown(from, stack))
        stack = from->stacks[stack].parent;
    else if (stack && !ends_in_entry(from, stack) &&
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
    struct evidence evidence = {0};
    for (size_t t = 0; t < from->thread_count; t++)
        for (size_t i = 0; i < from->threads[t].run_count; i++)
            weigh(&evidence, from, &from->threads[t].runs[i]);
    if (evidence.inverted <= evidence.forward)
        return;

    struct turning turning = {
        .import = import,
        .has_false_ends = evidence.with_false_end * 2 > evidence.inverted,
        .threshold = threshold,
    };
    import->profile = profile_new(from->traits);
    import->budget = (struct budget){0};
    copy_begin(&turning.copy, from, import->profile);
    copy_header(&turning.copy);
    for (size_t t = 0; t < from->thread_count; t++)
        turn_thread(&turning, &from->threads[t]);
    copy_end(&turning.copy);
    profile_free(from);
    profile_note(import->profile, "the report was inverted, and was turned around");
}
