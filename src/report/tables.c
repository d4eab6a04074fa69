/* The reports that add up the threads of each process: one row for each function, or for each
 * stack. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/flat.h"
#include "analysis/process_list.h"
#include "analysis/thread_summary.h"
#include "profile/processes.h"
#include "profile/view/idle.h"
#include "profile/weight.h"
#include "report/printer.h"
#include "report/ranking.h"

static struct quantity cell(enum weight_unit unit, double weight)
{
    return unit == UNIT_MICROSECONDS && weight > 0 ? weight_text(unit, weight)
                                                   : weight_number(weight);
}

static void print_flat_heading(struct printer *printer, const struct view *view, double weight)
{
    const struct profile *profile = view->profile;
    uint64_t threads = sampled_thread_count(profile);
    uint64_t idle =
        options_drop_samples(&view->options) ? 0 : idle_count(view->source, &view->options);

    struct buffer heading = {0};
    buffer_append_text(&heading, weight_text(profile->unit, weight).text);
    if (profile->traits & HAS_THREADS)
        buffer_printf(&heading, " in %llu thread%s", (unsigned long long)threads,
                      text_plural(threads));
    uint64_t processes = sampled_process_count(profile);
    if (processes)
        buffer_printf(&heading, " of %s", process_count_text(processes).text);
    if (profile->traits & ON_CPU_ONLY)
        buffer_append_text(&heading, ", CPU time only");
    else if (view->options.on_cpu || view->options.off_cpu)
        buffer_append_text(&heading, view->options.on_cpu ? ", on CPU" : ", off CPU");
    /* Idle threads dilute every share. */
    if (idle && idle < threads)
        buffer_printf(&heading, "; --hide-idle leaves out the %llu that only slept",
                      (unsigned long long)idle);
    print_line(printer, "%s", heading.data);
    buffer_free(&heading);
}

static void print_flat_row(struct printer *printer, const struct flat_row *row, double whole,
                           int width)
{
    enum weight_unit unit = printer->profile->unit;
    char label[128];
    snprintf(label, sizeof label, "%6.2f%% %*s  %6.2f%% %*s  ", weight_percent(row->self, whole),
             width, cell(unit, row->self).text, weight_percent(row->total, whole), width,
             cell(unit, row->total).text);
    if (row->frame)
        print_name(printer, label, LABEL_PLAIN, printer->profile, row->name);
    else
        print_labelled(printer, label, LABEL_PLAIN, NO_STACK);
}

static void print_process_heading(struct printer *printer, const struct process_entry *entry,
                                  double whole)
{
    print_line(printer, "Process: %s - %s, %.2f%% of all",
               entry->caption ? entry->caption : "not known",
               weight_text(printer->profile->unit, entry->weight).text,
               weight_percent(entry->weight, whole));
}

static void build_tree(struct calltree *tree, const struct profile *profile,
                       const struct process_entry *entry)
{
    calltree_init(tree, profile, false);
    for (size_t i = 0; i < entry->thread_count; i++)
        calltree_add_thread(tree, entry->threads[i]);
    calltree_finish(tree);
}

static void print_functions(struct printer *printer, const struct calltree *tree)
{
    const struct profile *profile = tree->profile;
    struct flat_table table = {0};
    flat_functions(&table, tree);
    if (tree->nodes[0].self > 0) {
        struct flat_row stackless = {.self = tree->nodes[0].self, .total = tree->nodes[0].self};
        ARRAY_PUSH(table.rows, table.count, table.capacity, stackless);
        flat_sort(&table, profile, FLAT_BY_SELF);
    }
    int width = (int)strlen("total");
    for (size_t i = 0; i < table.count; i++) {
        int self = (int)strlen(cell(profile->unit, table.rows[i].self).text);
        int total = (int)strlen(cell(profile->unit, table.rows[i].total).text);
        width = MAX(width, MAX(self, total));
    }
    print_blank(printer);
    print_line(printer, "%7s %*s  %7s %*s  function", "self%", width, "self", "total%", width,
               "total");
    for (size_t i = 0; i < table.count; i++)
        print_flat_row(printer, &table.rows[i], table.weight, width);
    flat_free(&table);
}

static void print_functions_by_process(struct printer *printer, const struct view *view)
{
    double whole = profile_weight(view->profile);
    struct process_list list;
    process_list_open(&list, view, LIST_CROWDS);
    print_flat_heading(printer, view, whole);
    for (size_t i = 0; i < list.count; i++) {
        struct calltree tree;
        build_tree(&tree, view->profile, &list.entries[i]);
        print_blank(printer);
        print_process_heading(printer, &list.entries[i], whole);
        print_functions(printer, &tree);
        calltree_free(&tree);
    }
    process_list_close(&list);
}

void report_flat(FILE *out, const struct view *view, const struct report_options *options)
{
    if (view->base) {
        report_diff_flat(out, view, options);
        return;
    }
    struct printer printer;
    printer_open(&printer, out, view->profile, options);
    if (has_several_processes(view->profile)) {
        print_functions_by_process(&printer, view);
    } else {
        struct calltree tree;
        calltree_unmerged(&tree, view->profile);
        print_flat_heading(&printer, view, tree.nodes[0].total);
        print_functions(&printer, &tree);
        calltree_free(&tree);
    }
    printer_close(&printer);
}

static void print_stacks(struct printer *printer, const struct process_entry *entry)
{
    struct calltree tree;
    build_tree(&tree, printer->profile, entry);
    struct ranking ranking = {0};
    for (node_id id = 0; id < tree.count; id++)
        if (tree.nodes[id].self > 0)
            ranking_add(&ranking, id, tree.nodes[id].self);
    ranking_sort(&ranking);

    struct buffer text = {0};
    for (size_t i = 0; i < ranking.count && !ferror(printer->out); i++) {
        char label[48];
        snprintf(label, sizeof label, "%7s ", weight_number(ranking.items[i].key).text);
        stack_text(&text, &tree, (node_id)ranking.items[i].id);
        print_labelled(printer, label, LABEL_PLAIN, buffer_text(&text));
    }
    buffer_free(&text);
    free(ranking.items);
    calltree_free(&tree);
}

void report_stacks(FILE *out, const struct view *view, const struct report_options *options)
{
    if (view->base) {
        report_diff_stacks(out, view, options);
        return;
    }
    bool has_headings = has_several_processes(view->profile);
    double whole = profile_weight(view->profile);
    struct process_list list;
    process_list_open(&list, view, LIST_CROWDS);
    struct printer printer;
    printer_open(&printer, out, view->profile, options);
    for (size_t i = 0; i < list.count; i++) {
        if (i)
            print_blank(&printer);
        if (has_headings)
            print_process_heading(&printer, &list.entries[i], whole);
        print_stacks(&printer, &list.entries[i]);
    }
    printer_close(&printer);
    process_list_close(&list);
}
