#include "report/processes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/process_list.h"
#include "analysis/process_tree.h"
#include "profile/view/groups.h"
#include "profile/weight.h"
#include "report/ranking.h"

enum {
    FIGURES_WIDTH = 32,
    DEEPEST_INDENT = 16,
    /* For a command line, in bytes: at least, and in a long list when no width is given. */
    LEAST_ROOM = 40,
    USUAL_ROOM = 120,
};

/* In percent: among many processes, a title that was shown for less is left out. */
static const double LEAST_TITLE_SHARE = 1;

static const char *or_unknown(const char *name)
{
    return *name ? name : "(name not known)";
}

struct group_total {
    size_t count;
    double wall_time, cpu_time;
};

static struct quantity time_cell(double microseconds)
{
    return microseconds > 0 ? microseconds_text(microseconds) : (struct quantity){"-"};
}

static void print_groups(struct printer *printer, const struct profile *profile,
                         const struct process_node *nodes, size_t count)
{
    struct group_total *totals = must_calloc(count + 1, sizeof *totals);
    struct groups groups;
    groups_init(&groups, LIKE_WAITING);
    /* A saved group's first process is listed here as itself. */
    struct profile ungrouped = *profile;
    ungrouped.processes = must_calloc(count + 1, sizeof *ungrouped.processes);
    for (const struct process_node *node = nodes; node < nodes + count; node++) {
        ungrouped.processes[node->process] = profile->processes[node->process];
        ungrouped.processes[node->process].group = 0;
        struct group_total *total = &totals[groups_add(&groups, &ungrouped, node->process)];
        total->count++;
        total->wall_time += (double)node->wall_time;
        total->cpu_time += (double)profile->processes[node->process].cpu_time;
    }
    struct ranking ranking = {0};
    for (size_t i = 1; i < groups.count; i++)
        ranking_add(&ranking, i, totals[i].cpu_time);
    ranking_sort(&ranking);

    print_line(printer, "%8s %10s %10s  like processes", "count", "wall", "CPU");
    for (size_t i = 0; i < ranking.count; i++) {
        const struct group_total *total = &totals[ranking.items[i].id];
        char *name = groups_name(&groups, (uint32_t)ranking.items[i].id);
        print_line(printer, "%8zu %10s %10s  %s", total->count, time_cell(total->wall_time).text,
                   time_cell(total->cpu_time).text, or_unknown(name));
        free(name);
    }
    print_blank(printer);
    free(ranking.items);
    free(ungrouped.processes);
    groups_free(&groups);
    free(totals);
}

/* A long command line loses its middle, since the program and its files are at the ends. */
static void append_command(struct buffer *line, const char *text, size_t width)
{
    size_t length = strlen(text), room = MAX(width - MIN(width, line->length), LEAST_ROOM);
    if (length <= room) {
        buffer_append_text(line, text);
        return;
    }
    size_t head = (room - strlen("...")) / 2, tail = length - head;
    while (head && (text[head] & 0xc0) == 0x80)
        head--;
    while ((text[tail] & 0xc0) == 0x80)
        tail++;
    buffer_printf(line, "%.*s...%s", (int)head, text, text + tail);
}

struct tree_printer {
    struct printer *printer;
    const struct profile *profile;
    struct process_title *titles; /* sorted */
    size_t *first_titles;         /* by process, and one more: where its titles start */
    size_t width;
    struct buffer line;
};

static int indent_of(const struct process_node *node)
{
    return 2 * (int)MIN(node->depth, DEEPEST_INDENT);
}

/* Leaves out the command line that a child has from its parent until it execs. */
static void print_titles(struct tree_printer *p, const struct process_node *node)
{
    const struct process_title *first = p->titles + p->first_titles[node->process];
    const struct process_title *end = p->titles + p->first_titles[node->process + 1];
    const struct process *processes = p->profile->processes;
    double whole = 0;
    for (const struct process_title *title = first; title < end; title++)
        whole += (double)title->time;
    for (const struct process_title *title = first; title < end; title++) {
        double share = weight_percent((double)title->time, whole);
        if ((share < LEAST_TITLE_SHARE && p->profile->process_count - 1 > CROWD_SIZE) ||
            title->text == processes[node->process].title ||
            title->text == processes[node->parent].title)
            continue;
        buffer_truncate(&p->line, 0);
        buffer_printf(&p->line, "%*s  also %.1f%%: ", FIGURES_WIDTH + indent_of(node), "", share);
        append_command(&p->line, profile_text(p->profile, title->text), p->width);
        print_line(p->printer, "%s", p->line.data);
    }
}

static void print_node(struct tree_printer *p, const struct process_node *node)
{
    const struct process *process = &p->profile->processes[node->process];
    buffer_truncate(&p->line, 0);
    buffer_printf(&p->line, "%8d %10s %10s  %*s", process->pid,
                  time_cell((double)node->wall_time).text,
                  time_cell((double)process->cpu_time).text, indent_of(node), "");
    if (process->host && !node->depth)
        buffer_printf(&p->line, "on %s: ", profile_text(p->profile, process->host));
    append_command(
        &p->line,
        or_unknown(profile_text(p->profile, process->title ? process->title : process->name)),
        p->width);
    print_line(p->printer, "%s", p->line.data);
    print_titles(p, node);
}

static void print_tree(struct printer *printer, const struct profile *profile,
                       const struct process_node *nodes, size_t count)
{
    struct tree_printer p = {
        .printer = printer,
        .profile = profile,
        .titles = profile_sorted_titles(profile),
        .first_titles = must_calloc(count + 2, sizeof *p.first_titles),
        .width = printer->options->width ? printer->options->width : FIGURES_WIDTH + USUAL_ROOM,
    };
    if (count <= CROWD_SIZE && !printer->options->truncate)
        p.width = SIZE_MAX;
    for (size_t i = 1, next = 0; i <= count + 1; i++) {
        while (next < profile->title_count && p.titles[next].process < i)
            next++;
        p.first_titles[i] = next;
    }
    print_line(printer, "%8s %10s %10s  command", "pid", "wall", "CPU");
    for (size_t i = 0; i < count; i++)
        print_node(&p, &nodes[i]);
    buffer_free(&p.line);
    free(p.first_titles);
    free(p.titles);
}

void print_processes(struct printer *printer, const struct profile *profile)
{
    size_t count = profile->process_count - 1;
    struct process_node *nodes = process_tree(profile);
    print_blank(printer);
    print_line(printer, "Processes: %zu", count);
    if (count > CROWD_SIZE)
        print_groups(printer, profile, nodes, count);
    print_tree(printer, profile, nodes, count);
    free(nodes);
}
