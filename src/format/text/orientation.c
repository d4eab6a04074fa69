#include "format/text/orientation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
    /* How far the evidence for an inversion must outweigh that against it. */
    CLEAR_MAJORITY = 10
};

/* The entries come first, in the order in which they call each other. */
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
struct trail {
    frame_id root;
    uint8_t role;           /* of the last frame */
    uint8_t entry;          /* the last entry, if only unnamed frames follow; or ROLE_ORDINARY */
    bool descends, ascends; /* some frame is followed by its callee; by its caller */
};

/* The weight of the stacks that speak for each reading. */
struct evidence {
    double upright, inverted;
    double doubtful;       /* they end in an entry, and that is all */
    double with_false_end; /* the part of the last two that ends in an entry and "???" */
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

static const char *last_name(const struct profile *profile, stack_id stack)
{
    return profile_text(profile, profile->frames[profile->stacks[stack].frame].name);
}

bool orientation_ends_in_entry(const struct profile *profile, stack_id stack)
{
    return is_entry(role_of(last_name(profile, stack)));
}

bool orientation_ends_unknown(const struct profile *profile, stack_id stack)
{
    return strcmp(last_name(profile, stack), FRAME_NAME_UNKNOWN) == 0;
}

static struct trail extend(struct trail trail, frame_id frame, enum role role)
{
    bool follows_entry = is_entry(trail.entry);
    if (follows_entry && is_entry(role)) {
        trail.descends |= role > trail.entry;
        trail.ascends |= role < trail.entry;
    } else if (follows_entry && role != ROLE_UNNAMED) {
        trail.descends |= trail.entry != ROLE_CLONE;
    }
    trail.ascends |= role == ROLE_CUT && trail.root;
    trail.root = trail.root ? trail.root : frame;
    trail.role = (uint8_t)role;
    trail.entry = role == ROLE_UNNAMED ? trail.entry : (uint8_t)role;
    return trail;
}

struct survey {
    const struct profile *profile;
    uint8_t *roles;       /* by frame */
    struct trail *trails; /* by stack */
};

static struct survey survey_of(const struct profile *profile)
{
    struct survey survey = {
        .profile = profile,
        .roles = must_calloc(profile->frame_count, sizeof *survey.roles),
        .trails = must_calloc(profile->stack_count, sizeof *survey.trails),
    };
    for (frame_id id = 0; id < profile->frame_count; id++)
        survey.roles[id] = (uint8_t)role_of(profile_text(profile, profile->frames[id].name));
    survey.trails[0] = (struct trail){.role = ROLE_ORDINARY, .entry = ROLE_ORDINARY};
    for (stack_id id = 1; id < profile->stack_count; id++) {
        struct stack stack = profile->stacks[id];
        survey.trails[id] =
            extend(survey.trails[stack.parent], stack.frame, survey.roles[stack.frame]);
    }
    return survey;
}

static bool has_false_end(const struct survey *survey, stack_id stack)
{
    return orientation_ends_unknown(survey->profile, stack) &&
           is_entry(survey->trails[survey->profile->stacks[stack].parent].role);
}

/* A thread comes to main by one path. So if its samples in main are split among several named
 * roots, those are no callers. Without threads, the roots may be the names of programs. */
static bool converges(const struct survey *survey, const struct thread *thread)
{
    frame_id seen = 0;
    for (size_t i = 0; survey->profile->traits & HAS_THREADS && i < thread->run_count; i++) {
        struct trail trail = survey->trails[thread->runs[i].activity.stack];
        if (!is_entry(trail.entry) || trail.entry == ROLE_CLONE ||
            survey->roles[trail.root] < ROLE_WAIT)
            continue;
        if (seen && seen != trail.root)
            return true;
        seen = trail.root;
    }
    return false;
}

static void weigh(struct evidence *evidence, const struct survey *survey, const struct run *run,
                  bool thread_converges)
{
    struct trail trail = survey->trails[run->activity.stack];
    enum role root = survey->roles[trail.root];
    bool is_false = has_false_end(survey, run->activity.stack);
    bool ends_in_entry = is_false || is_entry(trail.role);
    if (trail.descends || (is_entry(root) && !ends_in_entry && !trail.ascends)) {
        evidence->upright += run->weight;
    } else if (trail.ascends || (ends_in_entry && !is_entry(root))) {
        bool is_sure = trail.ascends || root == ROLE_WAIT || thread_converges;
        *(is_sure ? &evidence->inverted : &evidence->doubtful) += run->weight;
        evidence->with_false_end += is_false ? run->weight : 0;
    }
}

enum orientation orientation_of(const struct profile *profile)
{
    struct survey survey = survey_of(profile);
    struct evidence evidence = {0};
    for (size_t t = 0; t < profile->thread_count; t++) {
        const struct thread *thread = &profile->threads[t];
        bool thread_converges = converges(&survey, thread);
        for (size_t i = 0; i < thread->run_count; i++)
            weigh(&evidence, &survey, &thread->runs[i], thread_converges);
    }
    free(survey.roles);
    free(survey.trails);

    double suspect = evidence.inverted + evidence.doubtful;
    if (evidence.inverted > evidence.upright * CLEAR_MAJORITY)
        return evidence.with_false_end * 2 > suspect ? ORIENTATION_FALSE_ENDS
                                                     : ORIENTATION_INVERTED;
    bool is_doubtful = evidence.upright > 0 ? evidence.inverted > evidence.upright : suspect > 0;
    return is_doubtful ? ORIENTATION_DOUBTFUL : ORIENTATION_UPRIGHT;
}
