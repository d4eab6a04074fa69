#include "report/changes.h"

#include <math.h>
#include <stdlib.h>

#include "profile/view/diff.h"
#include "profile/view/weight.h"
#include "report/printer.h"
#include "report/ranking.h"

/* A smaller change prints as 0.00. */
#define LEAST_CHANGE 0.005

struct comparison {
    const struct view *view;
    struct diff diff;
    struct printer printer;
};

static bool is_visible(const struct change *change)
{
    return fabs(change->delta) >= LEAST_CHANGE;
}

static double shown_delta(const struct change *change)
{
    return is_visible(change) ? change->delta : 0;
}

static bool is_marked(const struct change *change)
{
    return change->noise && is_visible(change);
}

static enum tint tint_of(const struct change *change)
{
    if (change->noise || !is_visible(change))
        return TINT_FAINT;
    return change->delta > 0 ? TINT_GREW : TINT_SHRANK;
}

static void begin(struct comparison *c, FILE *out, const struct view *view,
                  const struct report_options *options)
{
    c->view = view;
    diff_open(&c->diff, view);
    printer_open(&c->printer, out, c->diff.profile, options);
    const struct diff_scale *scale = &c->diff.scale;
    print_line(&c->printer, "Changes in percentage points of %s: %s before, %s after",
               measure_name(c->diff.profile),
               weight_text(view->base->unit, scale->base.weight).text,
               weight_text(view->profile->unit, scale->now.weight).text);
    if (scale->base.samples <= 0 || scale->now.samples <= 0)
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

static void describe_side(struct buffer *text, const struct thread *side, enum weight_unit unit,
                          double weight)
{
    buffer_append_text(text, side->members ? weight_text(unit, weight).text : "absent");
    if (side->members > 1)
        buffer_printf(text, " in %u threads", side->members);
}

static void print_pool(struct comparison *c, size_t index)
{
    const struct diff_pool *pool = &c->diff.pools[index];
    struct printer *printer = &c->printer;
    struct buffer sides = {0};
    describe_side(&sides, pool->base, c->view->base->unit, pool->scale.base.weight);
    buffer_append_text(&sides, " before, ");
    describe_side(&sides, pool->now, c->view->profile->unit, pool->scale.now.weight);
    print_blank(printer);
    print_line(printer, "Thread: %s - %s after", pool_label(c, pool), sides.data);
    print_blank(printer);
    buffer_free(&sides);

    struct diff_tree tree;
    diff_tree_build(&tree, &c->diff, index, c->view->options.invert);
    size_t depth = 0;
    bool descend = true;
    for (node_id id = 0; (id = calltree_next(&tree.tree, id, descend, &depth));) {
        struct change change = diff_tree_change(&tree, id);
        char label[96];
        snprintf(label, sizeof label, "+ %+.2f (%.2f%% -> %.2f%%%s) ", shown_delta(&change),
                 change.base, change.now, is_marked(&change) ? ", noise" : "");
        printer_enter(printer, &tree.tree, id, depth);
        print_named(printer, label, tint_of(&change), tree.tree.nodes[id].name);
        descend = tree.biggest[id] >= printer->options->threshold;
    }
    diff_tree_free(&tree);
}

void changes_tree(FILE *out, const struct view *view, const struct report_options *options)
{
    struct comparison c;
    begin(&c, out, view, options);
    struct ranking changed = {0};
    struct buffer unchanged = {0};
    for (size_t i = 0; i < c.diff.pool_count; i++) {
        struct diff_tree tree;
        diff_tree_build(&tree, &c.diff, i, view->options.invert);
        if (tree.biggest[0] >= LEAST_CHANGE)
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

/* Appends columns that fit under COLUMN_HEADINGS. */
#define COLUMN_HEADINGS "%13s  %7s %7s  "
static void append_columns(struct buffer *label, const struct change *change)
{
    buffer_printf(label, "%5s %+7.2f  %6.2f%% %6.2f%%  ", is_marked(change) ? "noise" : "",
                  shown_delta(change), change->base, change->now);
}

void changes_flat(FILE *out, const struct view *view, const struct report_options *options)
{
    struct comparison c;
    begin(&c, out, view, options);
    struct diff_tree tree;
    diff_tree_build(&tree, &c.diff, DIFF_MERGED, false);
    size_t count = 0;
    struct diff_row *rows = diff_functions(&tree, &count);

    print_blank(&c.printer);
    print_line(&c.printer, COLUMN_HEADINGS COLUMN_HEADINGS "function", "self", "before", "after",
               "total", "before", "after");
    struct buffer label = {0};
    for (size_t i = 0; i < count; i++) {
        const struct diff_row *row = &rows[i];
        buffer_truncate(&label, 0);
        append_columns(&label, &row->self);
        append_columns(&label, &row->total);
        enum tint tint = tint_of(row->self.noise ? &row->total : &row->self);
        print_named(&c.printer, label.data, tint, row->name);
    }
    buffer_free(&label);
    free(rows);
    diff_tree_free(&tree);
    end(&c);
}

static struct change self_change(const struct diff_tree *tree, node_id node)
{
    return diff_change(&tree->scale, tree->base_self[node], tree->tree.nodes[node].self);
}

void changes_stacks(FILE *out, const struct view *view, const struct report_options *options)
{
    struct comparison c;
    begin(&c, out, view, options);
    struct diff_tree tree;
    diff_tree_build(&tree, &c.diff, DIFF_MERGED, false);
    struct ranking ranking = {0};
    for (node_id id = 0; id < tree.tree.count; id++)
        if (tree.base_self[id] > 0 || tree.tree.nodes[id].self > 0)
            ranking_add(&ranking, id, fabs(self_change(&tree, id).delta));
    ranking_sort(&ranking);

    print_blank(&c.printer);
    print_line(&c.printer, COLUMN_HEADINGS "stack", "change", "before", "after");
    struct buffer label = {0}, text = {0};
    for (size_t i = 0; i < ranking.count; i++) {
        node_id id = (node_id)ranking.items[i].id;
        struct change change = self_change(&tree, id);
        buffer_truncate(&label, 0);
        append_columns(&label, &change);
        stack_text(&text, &tree.tree, id);
        print_labelled(&c.printer, label.data, tint_of(&change), buffer_text(&text));
    }
    buffer_free(&label);
    buffer_free(&text);
    free(ranking.items);
    diff_tree_free(&tree);
    end(&c);
}
