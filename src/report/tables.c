/* The reports that add up all threads: one row for each function, or for each stack. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/flat.h"
#include "analysis/thread_summary.h"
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
    if (profile->traits & ON_CPU_ONLY)
        buffer_append_text(&heading, ", CPU time only");
    else if (view->options.on_cpu || view->options.off_cpu)
        buffer_append_text(&heading, view->options.on_cpu ? ", on CPU" : ", off CPU");
    /* Idle threads dilute every share. */
    if (idle && idle < threads)
        buffer_printf(&heading, "; --hide-idle leaves out the %llu that only slept",
                      (unsigned long long)idle);
    print_line(printer, "%s", heading.data);
    print_blank(printer);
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

void report_flat(FILE *out, const struct view *view, const struct report_options *options)
{
    if (view->base) {
        report_diff_flat(out, view, options);
        return;
    }
    const struct profile *profile = view->profile;
    struct calltree tree;
    struct flat_table table = {0};
    calltree_unmerged(&tree, profile);
    flat_functions(&table, &tree);
    if (tree.nodes[0].self > 0) {
        struct flat_row stackless = {.self = tree.nodes[0].self, .total = tree.nodes[0].self};
        ARRAY_PUSH(table.rows, table.count, table.capacity, stackless);
        flat_sort(&table, profile, FLAT_BY_SELF);
    }
    int width = (int)strlen("total");
    for (size_t i = 0; i < table.count; i++) {
        int self = (int)strlen(cell(profile->unit, table.rows[i].self).text);
        int total = (int)strlen(cell(profile->unit, table.rows[i].total).text);
        width = MAX(width, MAX(self, total));
    }

    struct printer printer;
    printer_open(&printer, out, profile, options);
    print_flat_heading(&printer, view, table.weight);
    print_line(&printer, "%7s %*s  %7s %*s  function", "self%", width, "self", "total%", width,
               "total");
    for (size_t i = 0; i < table.count; i++)
        print_flat_row(&printer, &table.rows[i], table.weight, width);
    printer_close(&printer);
    flat_free(&table);
    calltree_free(&tree);
}

void report_stacks(FILE *out, const struct view *view, const struct report_options *options)
{
    if (view->base) {
        report_diff_stacks(out, view, options);
        return;
    }
    struct calltree tree;
    calltree_init(&tree, view->profile, false);
    for (size_t i = 0; i < view->profile->thread_count; i++)
        calltree_add_thread(&tree, &view->profile->threads[i]);
    calltree_finish(&tree);
    struct ranking ranking = {0};
    for (node_id id = 0; id < tree.count; id++)
        if (tree.nodes[id].self > 0)
            ranking_add(&ranking, id, tree.nodes[id].self);
    ranking_sort(&ranking);

    struct printer printer;
    printer_open(&printer, out, view->profile, options);
    struct buffer text = {0};
    for (size_t i = 0; i < ranking.count && !ferror(out); i++) {
        char label[48];
        snprintf(label, sizeof label, "%7s ", weight_number(ranking.items[i].key).text);
        stack_text(&text, &tree, (node_id)ranking.items[i].id);
        print_labelled(&printer, label, LABEL_PLAIN, buffer_text(&text));
    }
    buffer_free(&text);
    printer_close(&printer);
    free(ranking.items);
    calltree_free(&tree);
}
