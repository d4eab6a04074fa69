#include "tui/panes/timeline_detail.h"

#include <math.h>
#include <stdlib.h>

#include "profile/processes.h"
#include "profile/view/runs.h"
#include "profile/wait_text.h"
#include "profile/weight.h"
#include "report/doing_text.h"
#include "tui/model/commands.h"
#include "tui/panes/widgets.h"

enum {
    MOST_FRAMES = 8
};

static const char *use_word(const struct thread_run *at)
{
    return !at->run                ? "no sample"
           : at->use == USE_QUEUED ? thread_state_name(STATE_RUNNABLE)
                                   : time_use_name(at->use);
}

void describe_moment(struct detail *detail, const struct time_grid *grid, int row,
                     struct columns columns, const struct thread_run *at, const struct stall *stall)
{
    const struct profile *profile = grid->viewer->profile;
    const struct lazy_tree *tree = grid->tree;
    string_id name = tree->nodes[tree->rows[row]].name;
    double from = axis_time(&grid->axis, columns.first);
    double to = axis_time(&grid->axis, columns.last + 1);
    detail->thread = profile_text(tree->profile, name);
    if (profile->meta.started)
        describe_fact(detail, "%s", moment_text(profile, llround(from)).text);
    describe_fact(detail, "%.3f-%.3f s", from / 1e6, to / 1e6);
    if (at->run && at->thread->tid)
        describe_fact(detail, "%s %d", thread_label(profile, at->thread->name), at->thread->tid);
    else
        describe_fact(detail, "%s", thread_label(tree->profile, name));
    describe_fact(detail, "%s", use_word(at));
    if (stall)
        describe_fact(detail, "stall of %s",
                      microseconds_text((double)(stall->end - stall->start)).text);
}

static void append_peer(struct buffer *out, struct time_judge *judge, const struct thread_run *at)
{
    const struct profile *profile = time_judge_sites(judge)->profile;
    const struct wait *wait = &at->run->activity.wait;
    const struct thread *peer = peer_next_thread(time_judge_peers(judge), at->thread, wait,
                                                 at->run->start + at->run->duration / 2, NULL);
    buffer_printf(out, ", %s ", relation_text(wait->kind));
    if (peer && wait_peer_is_thread(wait->kind)) {
        append_who(out, profile,
                   &(struct doing){.thread = peer, .thread_count = 1, .like_count = 1});
    } else {
        char *name = holders_peer_text(profile, wait);
        buffer_append_text(out, name);
        free(name);
    }
}

/* Returns how many of `most` frames are left. */
static int append_frames(struct buffer *out, const struct profile *profile, stack_id stack,
                         int most)
{
    for (; stack && most; most--, stack = profile->stacks[stack].parent) {
        buffer_append_text(out, most < MOST_FRAMES ? " « " : "");
        append_function(out, profile, profile->frames[profile->stacks[stack].frame].name);
    }
    return most;
}

void describe_run(struct detail *detail, const struct time_grid *grid, const struct thread_run *at)
{
    struct viewer *viewer = grid->viewer;
    struct time_judge *judge = diagnosis_judge(&viewer->diagnosis);
    const struct activity *activity = &at->run->activity;
    char *wait = wait_text(viewer->profile, activity, true);
    stack_id stack = activity->stack, kernel = viewer->shown->options.kernel ? activity->kernel : 0;
    if (*wait && activity->wait.kind != WAIT_POLL) {
        buffer_append_text(&detail->name, wait);
        if (activity->wait.peer)
            append_peer(&detail->name, judge, at);
        buffer_append_text(&detail->name, stack ? " · in " : "");
        /* The wait says what the C library's frames would. */
        if (!kernel)
            stack = call_site(time_judge_sites(judge), stack);
    }
    free(wait);
    int left = append_frames(&detail->name, viewer->profile, kernel, MOST_FRAMES);
    append_frames(&detail->name, viewer->profile, stack, left);
}
