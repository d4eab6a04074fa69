/* The call tree of each thread. It is what gdbpmp prints, even to the space that ends a thread's
 * heading, so that scripts written for its reports can read ours. */
#include "analysis/process_list.h"
#include "analysis/thread_summary.h"
#include "profile/weight.h"
#include "report/printer.h"

/* Every wake-up waits a little for a CPU, which is not worth a place in a heading. */
static const double NOTABLE_RUNNABLE_PERCENT = 10;

static bool has_several_pids(const struct profile *profile)
{
    int32_t first = 0;
    for (size_t i = 0; i < profile->thread_count; i++) {
        int32_t pid = thread_pid(profile, &profile->threads[i]);
        if (pid && first && pid != first)
            return true;
        first = first ? first : pid;
    }
    return false;
}

/* What gdbpmp's heading lacks goes after it, in parentheses. */
static void describe_thread(struct buffer *remarks, const struct calltree *tree,
                            const struct thread *thread, bool with_pid)
{
    const struct profile *profile = tree->profile;
    if (thread->members > 1)
        buffer_printf(remarks, ", %u threads", thread->members);
    if (with_pid && thread->process && profile->processes[thread->process].members <= 1)
        buffer_printf(remarks, ", pid %d", thread_pid(profile, thread));
    if (profile->traits & ON_CPU_ONLY)
        buffer_append_text(remarks, ", CPU time only");
    struct thread_summary summary = thread_summarize(profile, thread);
    double runnable = weight_percent(summary.states[STATE_RUNNABLE], summary.weight);
    if (runnable >= NOTABLE_RUNNABLE_PERCENT)
        buffer_printf(remarks, ", %.0f%% waiting for a CPU", runnable);
    if (tree->nodes[0].self > 0)
        buffer_printf(remarks, ", %s without a stack",
                      weight_text(profile->unit, tree->nodes[0].self).text);
    if (remarks->length) {
        remarks->data[1] = '(';
        buffer_append_char(remarks, ')');
    }
}

static void print_heading(struct printer *printer, const struct calltree *tree,
                          const struct thread *thread, bool with_pid)
{
    const struct profile *profile = tree->profile;
    bool in_samples = profile->unit == UNIT_SAMPLES;
    double weight = tree->nodes[0].total;
    struct quantity amount =
        in_samples ? weight_number(weight) : weight_text(profile->unit, weight);
    struct buffer remarks = {0};
    describe_thread(&remarks, tree, thread, with_pid);
    print_line(printer, "Thread: %u (%s) - %s%s %s", thread->number,
               profile->traits & HAS_THREADS ? profile_text(profile, thread->name) : "all",
               amount.text, in_samples ? " samples" : "", remarks.length ? remarks.data + 1 : "");
    print_blank(printer);
    buffer_free(&remarks);
}

static void print_process(struct printer *printer, const struct view *view,
                          const struct process_entry *entry, bool with_pids)
{
    for (size_t i = 0; i < entry->thread_count && !ferror(printer->out); i++) {
        struct calltree tree;
        calltree_init(&tree, view->profile, view->options.invert);
        calltree_add_thread(&tree, entry->threads[i]);
        calltree_finish(&tree);
        calltree_sort(&tree);
        print_blank(printer);
        if (entry->caption && i == 0)
            print_line(printer, "Process: %s", entry->caption);
        print_heading(printer, &tree, entry->threads[i], with_pids || entry->caption);
        print_calltree(printer, &tree, tree.nodes[0].total);
        calltree_free(&tree);
    }
}

void report_tree(FILE *out, const struct view *view, const struct report_options *options)
{
    if (view->base) {
        report_diff_tree(out, view, options);
        return;
    }
    const struct profile *profile = view->profile;
    bool with_pids = has_several_pids(profile);
    struct process_list list;
    process_list_open(&list, view, LIST_EACH);
    struct printer printer;
    printer_open(&printer, out, profile, options);
    print_blank(&printer);
    for (size_t i = 0; i < list.count; i++)
        print_process(&printer, view, &list.entries[i], with_pids);
    process_list_close(&list);
    printer_close(&printer);
}
