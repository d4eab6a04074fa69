#include "format/text/tree/inversion.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "profile/copy.h"
#include "profile/view/runs.h"

enum {
    /* How far the evidence for an inversion must outweigh that against it. */
    CLEAR_MAJORITY = 10
};

enum orientation {
    ORIENTATION_NORMAL,
    ORIENTATION_DOUBTFUL,
    ORIENTATION_INVERTED,
    ORIENTATION_TERMINATED, /* inverted, with the "???" that gdbpmp puts after each whole chain */
};

/* The entry points come first, in the order in which they call each other. */
enum role {
    ROLE_CUT,
    ROLE_CLONE, /* begins a thread, and is also where its creator is seen */
    ROLE_START,
    ROLE_RUNTIME,
    ROLE_LAUNCHER,
    ROLE_MAIN,
    ROLE_UNNAMED,
    ROLE_WAIT, /* a system call, which calls nothing */
    ROLE_ORDINARY,
};

static const struct {
    enum role role;
    const char *names; /* each between blanks, and without the C library's decorations */
} roles[] = {
    {ROLE_CLONE, " clone clone3 "},
    {ROLE_START, " start thread_start runtime.goexit "},
    {ROLE_RUNTIME, " start_thread start_main start_main_impl runtime.main "},
    {ROLE_LAUNCHER, " start_call_main start_main_stage2 "},
    {ROLE_MAIN, " main "},
    {ROLE_WAIT, " accept accept4 clock_nanosleep epoll_pwait epoll_wait fdatasync fsync futex_wait"
                " futex_abstimed_wait_cancelable futex_abstimed_wait_common64 futex_wait_cancelable"
                " lll_lock_wait nanosleep pause poll ppoll pread64 pselect pthread_cond_timedwait"
                " pthread_cond_wait pthread_join pwrite64 read recv recvmsg select send sendmsg"
                " sigtimedwait sigwait syscall syscall_cancel_arch wait4 waitpid write "},
};

/* What a stack shows, from its first frame down to its last. */
struct call_order {
    frame_id root;
    uint8_t role;           /* of the last frame */
    uint8_t entry;          /* the last entry, if only unnamed frames follow; or ROLE_ORDINARY */
    bool descends, ascends; /* some frame is followed by its callee; by its caller */
};

/* The weight of the stacks that are evidence for each orientation. */
struct evidence {
    double normal, inverted;
    double doubtful;        /* they end in an entry, and that is all */
    double with_terminator; /* the part of the last two that ends in an entry and "???" */
};

static enum role role_of(const char *name)
{
    if (strcmp(name, FRAME_NAME_CUT) == 0)
        return ROLE_CUT;
    if (strcmp(name, FRAME_NAME_UNKNOWN) == 0 || strstr(name, "0x"))
        return ROLE_UNNAMED;
    if (strcmp(name, "start") == 0)
        return ROLE_ORDINARY;
    name += strspn(name, "_");
    name += text_starts_with(name, "GI_") ? 2 + strspn(name + 2, "_") : 0;
    name += text_starts_with(name, "libc_") ? strlen("libc_") : 0;
    char word[64];
    snprintf(word, sizeof word, " %.*s ", (int)strcspn(name, "@"), name);
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (!strchr(name, ' ') && strstr(roles[i].names, word))
            return roles[i].role;
    return ROLE_ORDINARY;
}

static bool is_entry(enum role role)
{
    return role <= ROLE_MAIN;
}

/* Whether the last frame is an entry point, or the mark of a cut stack. */
static bool ends_in_entry(const struct profile *profile, stack_id stack)
{
    return is_entry(role_of(stack_name(profile, stack)));
}

static bool ends_unknown(const struct profile *profile, stack_id stack)
{
    return strcmp(stack_name(profile, stack), FRAME_NAME_UNKNOWN) == 0;
}

static struct call_order extend(struct call_order order, frame_id frame, enum role role)
{
    bool follows_entry = is_entry(order.entry);
    if (follows_entry && is_entry(role)) {
        order.descends |= role > order.entry;
        order.ascends |= role < order.entry;
    } else if (follows_entry && role != ROLE_UNNAMED) {
        order.descends |= order.entry != ROLE_CLONE;
    }
    order.ascends |= role == ROLE_CUT && order.root;
    order.root = order.root ? order.root : frame;
    order.role = (uint8_t)role;
    order.entry = role == ROLE_UNNAMED ? order.entry : (uint8_t)role;
    return order;
}

struct classification {
    const struct profile *profile;
    uint8_t *roles;            /* by frame */
    struct call_order *orders; /* by stack */
};

static struct classification classify(const struct profile *profile)
{
    struct classification classes = {
        .profile = profile,
        .roles = must_calloc(profile->frame_count, sizeof *classes.roles),
        .orders = must_calloc(profile->stack_count, sizeof *classes.orders),
    };
    for (frame_id id = 0; id < profile->frame_count; id++)
        classes.roles[id] = (uint8_t)role_of(profile_text(profile, profile->frames[id].name));
    classes.orders[0] = (struct call_order){.role = ROLE_ORDINARY, .entry = ROLE_ORDINARY};
    for (stack_id id = 1; id < profile->stack_count; id++) {
        struct stack stack = profile->stacks[id];
        classes.orders[id] =
            extend(classes.orders[stack.parent], stack.frame, classes.roles[stack.frame]);
    }
    return classes;
}

static bool has_terminator(const struct classification *classes, stack_id stack)
{
    return ends_unknown(classes->profile, stack) &&
           is_entry(classes->orders[classes->profile->stacks[stack].parent].role);
}

/* A thread comes to main by one path. So if its samples in main are split among several named
 * roots, those cannot be its callers. Without threads, the roots may be the names of programs. */
static bool entry_has_several_roots(const struct classification *classes,
                                    const struct thread *thread)
{
    frame_id seen = 0;
    for (size_t i = 0; classes->profile->traits & HAS_THREADS && i < thread->run_count; i++) {
        struct call_order order = classes->orders[thread->runs[i].activity.stack];
        if (!is_entry(order.entry) || order.entry == ROLE_CLONE ||
            classes->roles[order.root] < ROLE_WAIT)
            continue;
        if (seen && seen != order.root)
            return true;
        seen = order.root;
    }
    return false;
}

static void add_evidence(struct evidence *evidence, const struct classification *classes,
                         const struct run *run, bool has_split_entry)
{
    struct call_order order = classes->orders[run->activity.stack];
    enum role root = classes->roles[order.root];
    bool is_terminated = has_terminator(classes, run->activity.stack);
    bool ends_in_entry = is_terminated || is_entry(order.role);
    if (order.descends || (is_entry(root) && !ends_in_entry && !order.ascends)) {
        evidence->normal += run->weight;
    } else if (order.ascends || (ends_in_entry && !is_entry(root))) {
        bool is_sure = order.ascends || root == ROLE_WAIT || has_split_entry;
        *(is_sure ? &evidence->inverted : &evidence->doubtful) += run->weight;
        evidence->with_terminator += is_terminated ? run->weight : 0;
    }
}

static enum orientation orientation_of(const struct profile *profile)
{
    struct classification classes = classify(profile);
    struct evidence evidence = {0};
    for (size_t t = 0; t < profile->thread_count; t++) {
        const struct thread *thread = &profile->threads[t];
        bool has_split_entry = entry_has_several_roots(&classes, thread);
        for (size_t i = 0; i < thread->run_count; i++)
            add_evidence(&evidence, &classes, &thread->runs[i], has_split_entry);
    }
    free(classes.roles);
    free(classes.orders);

    double suspect = evidence.inverted + evidence.doubtful;
    if (evidence.inverted > evidence.normal * CLEAR_MAJORITY)
        return evidence.with_terminator * 2 > suspect ? ORIENTATION_TERMINATED
                                                      : ORIENTATION_INVERTED;
    bool is_doubtful = evidence.normal > 0 ? evidence.inverted > evidence.normal : suspect > 0;
    return is_doubtful ? ORIENTATION_DOUBTFUL : ORIENTATION_NORMAL;
}

struct reversal {
    struct import *import;
    struct profile_copy copy;
    bool has_terminators;
    double threshold;
};

static stack_id reverse_stack(struct reversal *reversal, stack_id stack, double percent)
{
    const struct profile *from = reversal->copy.from;
    struct profile *to = reversal->copy.to;
    stack_id reversed = 0;
    if (reversal->has_terminators && ends_unknown(from, stack))
        stack = from->stacks[stack].parent;
    else if (stack && !ends_in_entry(from, stack) &&
             (reversal->has_terminators || percent < reversal->threshold))
        reversed = profile_stack(to, 0, profile_named_frame(to, FRAME_NAME_CUT));
    for (; stack; stack = from->stacks[stack].parent)
        reversed =
            profile_stack(to, reversed, copy_frame(&reversal->copy, from->stacks[stack].frame));
    return reversed;
}

static void reverse_thread(struct reversal *reversal, const struct thread *thread)
{
    size_t index = copy_thread(&reversal->copy, thread);
    double total = thread_weight(thread);
    for (size_t i = 0; i < thread->run_count && !reversal->import->lines.failed; i++) {
        struct run run = thread->runs[i];
        run.activity.stack = reverse_stack(reversal, run.activity.stack, 100 * run.weight / total);
        import_run(reversal->import, index, &run);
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
    if (orientation != ORIENTATION_INVERTED && orientation != ORIENTATION_TERMINATED)
        return;

    struct reversal reversal = {
        .import = import,
        .has_terminators = orientation == ORIENTATION_TERMINATED,
        .threshold = threshold,
    };
    import->profile = profile_new(from->traits);
    import->usage = (struct limit_usage){.reader_bytes = limit_memory(&import->usage, from)};
    copy_begin(&reversal.copy, from, import->profile);
    copy_header(&reversal.copy);
    for (size_t t = 0; t < from->thread_count; t++)
        reverse_thread(&reversal, &from->threads[t]);
    copy_end(&reversal.copy);
    profile_free(from);
    profile_note(import->profile, "the report was inverted, and was turned around");
}
