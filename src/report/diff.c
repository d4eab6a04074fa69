/* The reports of --diff: what grew and shrank, by call tree, by function and by stack. */
#include <stdlib.h>
#include <string.h>

#include "analysis/diff_functions.h"
#include "analysis/diff_tree.h"
#include "profile/weight.h"
#include "report/printer.h"
#include "report/ranking.h"

struct comparison {
    const struct view *view;
    struct diff diff;
    struct printer printer;
};

static bool is_marked_as_noise(const struct change *change)
{
    return change->noise && !change_is_negligible(*change);
}

static enum label_color color_of(const struct change *change)
{
    if (change->noise || change_is_negligible(*change))
        return LABEL_FAINT;
    return change->delta > 0 ? LABEL_GREW : LABEL_SHRANK;
}

static bool lacks_counts(const struct diff_totals *totals)
{
    return totals->weight > 0 && totals->samples <= 0;
}

/* What the weights of a profile measure. */
static const char *measure_name(const struct profile *profile)
{
    if (profile->traits & ON_CPU_ONLY)
        return "CPU time";
    /* Folded stacks, for one, do not say what was sampled. */
    return profile->traits & (HAS_THREADS | HAS_STATES) ? "wall time" : "the whole";
}

static void begin(struct comparison *c, FILE *out, const struct view *view,
                  const struct report_options *options)
{
    c->view = view;
    diff_open(&c->diff, view);
    printer_open(&c->printer, out, c->diff.profile, options);
    if (c->diff.by_time) {
        char *total = change_sentence(c->diff.total);
        print_line(&c->printer, "%s: %s", diff_total_name(&c->diff), total);
        print_line(&c->printer, "Changes in seconds of %s, summed over threads",
                   measure_name(c->diff.profile));
        free(total);
        return;
    }
    const struct diff_scale *scale = &c->diff.scale;
    print_line(&c->printer, "Changes in percentage points of %s: %s before, %s after",
               measure_name(c->diff.profile),
               weight_text(view->base->unit, scale->base.weight).text,
               weight_text(view->profile->unit, scale->now.weight).text);
    if (lacks_counts(&scale->base) || lacks_counts(&scale->now))
        print_line(&c->printer, "Without sample counts, chance cannot be told from change.");
}

static void end(struct comparison *c)
{
    printer_close(&c->printer);
    diff_close(&c->diff);
}

static const char *pool_label(const struct comparison *c, const struct diff_pool *pool)
{
    const struct profile *profile = c->diff.profile;
    return profile->traits & HAS_THREADS ? profile_text(profile, pool->name) : "all";
}

static void describe_side(struct buffer *text, const struct comparison *c,
                          const struct thread *side, enum weight_unit unit,
                          const struct diff_totals *totals)
{
    struct quantity amount = c->diff.by_time
                                 ? change_level_text(c->diff.total, totals->microseconds / 1e6)
                                 : weight_text(unit, totals->weight);
    buffer_append_text(text, side->members ? amount.text : "absent");
    if (side->members > 1)
        buffer_printf(text, " in %u threads", side->members);
}

static void print_pool(struct comparison *c, size_t index)
{
    const struct diff_pool *pool = &c->diff.pools[index];
    struct printer *printer = &c->printer;
    struct buffer sides = {0};
    describe_side(&sides, c, pool->base, c->view->base->unit, &pool->scale.base);
    buffer_append_text(&sides, " before, ");
    describe_side(&sides, c, pool->now, c->view->profile->unit, &pool->scale.now);
    print_blank(printer);
    if (pool->process)
        print_line(printer, "Process: %s", profile_text(c->diff.profile, pool->process));
    print_line(printer, "Thread: %s - %s after",
               pool->process ? profile_text(c->diff.profile, pool->now->name) : pool_label(c, pool),
               sides.data);
    print_blank(printer);
    buffer_free(&sides);

    struct diff_tree tree;
    diff_tree_build(&tree, &c->diff, index, c->view->options.invert);
    size_t depth = 0;
    bool descend = true;
    for (node_id id = 0; (id = calltree_next(&tree.tree, id, descend, &depth));) {
        struct change change = tree.changes[id];
        char label[128];
        snprintf(label, sizeof label, "+ %s (%s -> %s%s) ", change_delta_text(change).text,
                 change_level_text(change, change.base).text,
                 change_level_text(change, change.now).text,
                 is_marked_as_noise(&change) ? ", noise" : "");
        printer_enter(printer, &tree.tree, id, depth);
        print_name(printer, label, color_of(&change), c->diff.profile, tree.tree.nodes[id].name);
        descend = tree.biggest[id] >= printer->options->threshold;
    }
    diff_tree_free(&tree);
}

static bool shows_a_change(const struct diff_tree *tree)
{
    for (size_t i = 0; i < tree->tree.count; i++)
        if (!change_is_negligible(tree->changes[i]))
            return true;
    return false;
}

void report_diff_tree(FILE *out, const struct view *view, const struct report_options *options)
{
    struct comparison c;
    begin(&c, out, view, options);
    struct ranking changed = {0};
    struct buffer unchanged = {0};
    for (size_t i = 0; i < c.diff.pool_count; i++) {
        struct diff_tree tree;
        diff_tree_build(&tree, &c.diff, i, view->options.invert);
        if (shows_a_change(&tree))
            ranking_add(&changed, i, tree.biggest[0]);
        else
            buffer_printf(&unchanged, ", %s", pool_label(&c, &c.diff.pools[i]));
        diff_tree_free(&tree);
    }
    ranking_sort(&changed);
    for (size_t i = 0; i < changed.count; i++)
        print_pool(&c, changed.items[i].id);
    if (unchanged.length) {
        print_blank(&c.printer);
        print_line(&c.printer, "Unchanged threads:%s", unchanged.data + 1);
    }
    buffer_free(&unchanged);
    free(changed.items);
    end(&c);
}

static void append_cells(struct buffer *label, const struct comparison *c, const char *mark,
                         const char *delta, const char *base, const char *now)
{
    int width = (int)strlen(c->diff.by_time ? "+100.000 s" : "+100.00");
    buffer_printf(label, "%5s %*s  %*s %*s  ", mark, width, delta, width, base, width, now);
}

static void append_columns(struct buffer *label, const struct comparison *c,
                           const struct change *change)
{
    append_cells(label, c, is_marked_as_noise(change) ? "noise" : "",
                 change_delta_text(*change).text, change_level_text(*change, change->base).text,
                 change_level_text(*change, change->now).text);
}

void report_diff_flat(FILE *out, const struct view *view, const struct report_options *options)
{
    struct comparison c;
    begin(&c, out, view, options);
    size_t count = 0;
    struct diff_row *rows = diff_functions(&c.diff, DIFF_MERGED, &count);

    print_blank(&c.printer);
    struct buffer label = {0};
    append_cells(&label, &c, "", "self", "before", "after");
    append_cells(&label, &c, "", "total", "before", "after");
    print_line(&c.printer, "%sfunction", label.data);
    for (size_t i = 0; i < count; i++) {
        const struct diff_row *row = &rows[i];
        buffer_truncate(&label, 0);
        append_columns(&label, &c, &row->self);
        append_columns(&label, &c, &row->total);
        enum label_color color = color_of(row->self.noise ? &row->total : &row->self);
        print_name(&c.printer, label.data, color, c.diff.profile, row->name);
    }
    buffer_free(&label);
    free(rows);
    end(&c);
}

void report_diff_stacks(FILE *out, const struct view *view, const struct report_options *options)
{
    struct comparison c;
    begin(&c, out, view, options);
    struct diff_tree tree;
    diff_tree_build(&tree, &c.diff, DIFF_MERGED, false);
    struct change *changes = diff_tree_self_changes(&tree);
    struct ranking ranking = {0};
    for (node_id id = 0; id < tree.tree.count; id++)
        if (changes[id].base > 0 || changes[id].now > 0)
            ranking_add(&ranking, id, changes[id].size);
    ranking_sort(&ranking);

    print_blank(&c.printer);
    struct buffer label = {0}, text = {0};
    append_cells(&label, &c, "", "change", "before", "after");
    print_line(&c.printer, "%sstack", label.data);
    for (size_t i = 0; i < ranking.count; i++) {
        node_id id = (node_id)ranking.items[i].id;
        struct change change = changes[id];
        buffer_truncate(&label, 0);
        append_columns(&label, &c, &change);
        stack_text(&text, &tree.tree, id);
        print_labelled(&c.printer, label.data, color_of(&change), buffer_text(&text));
    }
    buffer_free(&label);
    buffer_free(&text);
    free(ranking.items);
    free(changes);
    diff_tree_free(&tree);
    end(&c);
}
