#include "cli/options.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/combination.h"
#include "cli/help.h"
#include "core/core.h"
#include "engine/remote/remote.h"
#include "record/engine_choice.h"

enum {
    DEFAULT_SAMPLES = 1000,
    DEFAULT_MAX_PAUSE = 20,
    DEFAULT_MAX_DEPTH = 16384,
    DEEPEST = 100000
};

/* A year: far from overflowing a count of nanoseconds. */
static const double LONGEST_SECONDS = 365.0 * 24 * 3600;

const char *argp_program_version = PACKAGE_STRING;

struct parser {
    struct options *options;
    struct argp_state *state;
    const char *name;        /* of the option at hand */
    const char *record_only; /* of one that was given, and means nothing with -i */
    bool interval_given, width_given;
};

#define REFUSE(parser, ...) argp_error((parser)->state, __VA_ARGS__)

static double number(struct parser *parser, const char *text, double low, double high,
                     const char *what)
{
    char *end = NULL;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= low && value <= high))
        REFUSE(parser, "--%s takes %s, not '%s'", parser->name, what, text);
    return value;
}

static long whole_number(struct parser *parser, const char *text, long low, long high)
{
    char *end = NULL;
    errno = 0;
    long value = strtol(text, &end, 10);
    if (end == text || *end || errno || value < low || value > high)
        REFUSE(parser, "--%s takes a whole number from %ld to %ld, not '%s'", parser->name, low,
               high, text);
    return value;
}

static double seconds(struct parser *parser, const char *text)
{
    return number(parser, text, 0, LONGEST_SECONDS, "a number of seconds, such as 0.5");
}

static double seconds_above_zero(struct parser *parser, const char *text)
{
    return number(parser, text, 1e-6, LONGEST_SECONDS, "a number of seconds above 0");
}

static const char *not_empty(struct parser *parser, const char *text, const char *what)
{
    if (!*text)
        REFUSE(parser, "--%s takes %s, not an empty one", parser->name, what);
    return text;
}

static bool parse_record_option(struct parser *parser, int key, const char *value)
{
    struct options *options = parser->options;
    struct record_options *record = &options->record;
    switch (key) {
    case KEY_DURATION:
        record->duration = llround(seconds_above_zero(parser, value) * (double)SECOND);
        break;
    case KEY_MAX_PAUSE:
        record->max_pause = number(parser, value, 0.01, 100, "a percentage from 0.01 to 100");
        break;
    case KEY_MAX_DEPTH:
        record->max_depth = (size_t)whole_number(parser, value, 1, DEEPEST);
        break;
    case KEY_ENGINE:
        if (!engine_is_known(value))
            REFUSE(parser, "--engine takes gdb, native or trace, not '%s'", value);
        record->engine = value;
        break;
    case KEY_GCORE:
        options->gcore = true;
        options->core_path = value && *value ? value : NULL;
        break;
    case KEY_BUNDLE:
        options->bundle = not_empty(parser, value, "a file's name");
        break;
    case KEY_VIA:
        options->via = not_empty(parser, value + strspn(value, " \t\n"), "a command");
        break;
    case KEY_REMOTE:
        if (!remote_is_address(value))
            REFUSE(parser, "--remote takes HOST:PORT, not '%s'", value);
        record->config.server = value;
        break;
    case KEY_LIVE:
        options->live = true;
        break;
    default:
        return false;
    }
    parser->record_only = parser->name;
    return true;
}

/* gdbpmp takes these beside -i too, and ignores them there. */
static bool parse_source_option(struct parser *parser, int key, const char *value)
{
    struct options *options = parser->options;
    struct record_options *record = &options->record;
    switch (key) {
    case 'p':
        if (record->config.pid)
            REFUSE(parser, "-p takes one process; record each, and merge the files with -i");
        record->config.pid = (pid_t)whole_number(parser, value, 1, INT_MAX);
        return true;
    case 'i':
        ARRAY_PUSH(options->inputs, options->input_count, options->input_capacity, value);
        return true;
    case 'n':
        record->samples = (uint64_t)whole_number(parser, value, 1, INT_MAX);
        return true;
    case 's':
        record->config.interval = llround(seconds(parser, value) * (double)SECOND);
        parser->interval_given = true;
        return true;
    case 'g':
        record->config.gdb_path = value;
        return true;
    case 'd':
        record->config.detach_between_samples = true;
        return true;
    case KEY_SYSROOT:
        record->config.sysroot = not_empty(parser, value, "a folder's name");
        return true;
    case KEY_DEBUG_DIR:
        record->debug_dir = value;
        return true;
    case KEY_QUIET:
        record->quiet = true;
        return true;
    default:
        return false;
    }
}

static bool *view_switch(struct options *options, int key)
{
    struct view_options *view = &options->view;
    const struct {
        int key;
        bool *flag;
    } switches[] = {
        {'v', &view->invert},
        {KEY_ON_CPU, &view->on_cpu},
        {KEY_OFF_CPU, &view->off_cpu},
        {KEY_GROUP, &view->group},
        {KEY_HIDE_IDLE, &view->hide_idle},
        {KEY_SHORT_NAMES, &view->short_names},
        {KEY_LINES, &view->lines},
        {KEY_KERNEL, &view->kernel},
        {KEY_WAKERS, &view->wakers},
        {KEY_LOCKS, &options->locks},
        {KEY_INFO, &options->info},
    };
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (switches[i].key == key)
            return switches[i].flag;
    return NULL;
}

static bool parse_view_option(struct parser *parser, int key, const char *value)
{
    struct view_options *view = &parser->options->view;
    bool *flag = view_switch(parser->options, key);
    if (flag)
        *flag = true;
    else if (key == 'm')
        view->threads.match = value;
    else if (key == 'x')
        view->threads.exclude = value;
    else if (key == KEY_FOCUS)
        view->focus = value;
    else if (key == KEY_IGNORE)
        view->ignore = value;
    else if (key == KEY_FROM)
        view->from = seconds(parser, value);
    else if (key == KEY_TO)
        view->to = seconds_above_zero(parser, value);
    else
        return false;
    return true;
}

static bool parse_diff_option(struct parser *parser, int key, const char *value)
{
    struct options *options = parser->options;
    switch (key) {
    case KEY_DIFF:
        options->diff_base = value;
        return true;
    case KEY_DIFF_BY:
        if (strcmp(value, "time") != 0 && strcmp(value, "share") != 0)
            REFUSE(parser, "--diff-by takes time or share, not '%s'", value);
        options->view.diff_by = strcmp(value, "time") == 0 ? DIFF_BY_TIME : DIFF_BY_SHARE;
        return true;
    case KEY_FAIL_ABOVE:
        options->fail_above = number(parser, value, 0, 1e9, "a percentage, such as 10");
        options->fails_if_slower = true;
        return true;
    default:
        return false;
    }
}

static bool parse_output_option(struct parser *parser, int key, const char *value)
{
    struct options *options = parser->options;
    switch (key) {
    case 'o':
        options->output = not_empty(parser, value, "a file's name");
        return true;
    case KEY_FORMAT:
        if (!(options->format = format_named(value))) {
            char names[256];
            char *list = format_list_writable();
            snprintf(names, sizeof names, "%s", list);
            free(list);
            REFUSE(parser, "--format takes one of %s; not '%s'", names, value);
        }
        return true;
    case 't':
        options->report.threshold = number(parser, value, 0, HUGE_VAL, "a percentage, such as 0.5");
        return true;
    case 'w':
        options->report.width = (size_t)whole_number(parser, value, 0, INT_MAX);
        parser->width_given = true;
        return true;
    case 'r':
        options->report.truncate = true;
        return true;
    default:
        return false;
    }
}

static size_t terminal_width(void)
{
    const char *columns = getenv("COLUMNS");
    long width = columns ? strtol(columns, NULL, 10) : 0;
    struct winsize window;
    if (width <= 0 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0)
        width = window.ws_col;
    return width > 0 ? (size_t)width : 0;
}

static void fill_defaults(struct parser *parser)
{
    struct options *options = parser->options;
    struct record_options *record = &options->record;
    record->shares_terminal = options->command != NULL;
    if (!record->samples && !record->duration && !options->command)
        record->samples = DEFAULT_SAMPLES;
    if (record->max_pause <= 0 && !parser->interval_given)
        record->max_pause = DEFAULT_MAX_PAUSE;
    record->config.wakers = options->view.wakers;
    record->config.quiet = record->quiet;
    if (!options->input_count) {
        /* The recorder applies these; as in gdbpmp, the other threads stay, with no samples. */
        record->threads = options->view.threads;
        options->view.threads = (struct thread_filter){0};
    }

    if (options->format && !options->output)
        options->output = "-";
    if (options->output && !options->format)
        options->format = format_for_path(options->output);
    struct error error;
    if (options->diff_base && options->format && !format_check_diff(options->format, &error))
        REFUSE(parser, "%s", error.cause);
    bool to_stdout = options->output && strcmp(options->output, "-") == 0;
    if (options->locks && to_stdout && options->format != format_named("text"))
        REFUSE(parser, "--locks prints its report, so the profile needs a file: name one with -o");
    bool to_terminal = (!options->output || to_stdout) && isatty(STDOUT_FILENO);
    if (to_terminal && options->format && format_is_binary(options->format))
        REFUSE(parser, "that format would garble a terminal: name a file with -o");
    if (to_terminal && !parser->width_given)
        options->report.width = terminal_width();
    const char *no_color = getenv("NO_COLOR");
    options->report.color = to_terminal && !(no_color && *no_color);
}

/* The views and the output are applied here, so only what shapes the recording travels. */
static void note_if_forwarded(struct parser *parser, int key, const char *value)
{
    static const int keys[] = {'p',           'n',       's',        'g',          'd',
                               'm',           'x',       KEY_ENGINE, KEY_DURATION, KEY_MAX_PAUSE,
                               KEY_MAX_DEPTH, KEY_QUIET, KEY_WAKERS};
    struct options *options = parser->options;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i] == key)
            ARRAY_PUSH(options->forwarded, options->forwarded_count, options->forwarded_capacity,
                       must_format("--%s%s%s", parser->name, value ? "=" : "", value ? value : ""));
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct parser *parser = state->input;
    parser->state = state;
    for (const struct argp_option *option = help_options; option->name || option->doc; option++)
        if (option->key == key)
            parser->name = option->name;

    note_if_forwarded(parser, key, value);
    struct error error;
    if (key == ARGP_KEY_ARG) {
        if (!state->quoted || state->next <= state->quoted)
            REFUSE(parser,
                   "what is '%s'? A process goes after -p, a file after -i, a command after --",
                   value);
        parser->options->command = state->argv + state->next - 1;
        state->next = state->argc;
    } else if (key == ARGP_KEY_END) {
        if (!combination_check(parser->options, parser->record_only, &error))
            REFUSE(parser, "%s", error.cause);
        fill_defaults(parser);
    } else if (!parse_source_option(parser, key, value) &&
               !parse_record_option(parser, key, value) && !parse_view_option(parser, key, value) &&
               !parse_diff_option(parser, key, value) && !parse_output_option(parser, key, value)) {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

/* gdbpmp spells its long options with underscores. */
static void respell_long_options(int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (!text_starts_with(argv[i], "--"))
            continue;
        for (char *letter = argv[i]; *letter && *letter != '='; letter++)
            if (*letter == '_')
                *letter = '-';
    }
}

static char *as_typed(int argc, char **argv)
{
    struct buffer line = {0};
    for (int i = 0; i < argc; i++) {
        bool plain = *argv[i] && !strpbrk(argv[i], " \t\n'\"\\$`|&;<>()[]{}*?#~!");
        buffer_printf(&line, "%s%s", i ? " " : "", plain ? "" : "'");
        for (const char *at = argv[i]; *at; at++)
            buffer_printf(&line, "%s%c", *at == '\'' ? "'\\'" : "", *at);
        buffer_append_text(&line, plain ? "" : "'");
    }
    return buffer_take(&line);
}

void options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){
        .record = {.config.interval = 10 * MILLISECOND, .max_depth = DEFAULT_MAX_DEPTH},
        .view.runnable = true,
        .report.threshold = 0.1,
    };
    static char program_name[] = "wallprof";
    argv[0] = program_name;
    argp_err_exit_status = EXIT_USAGE;
    options->invocation = as_typed(argc, argv);
    respell_long_options(argc, argv);

    struct parser parser = {.options = options};
    struct argp argp = {
        .options = help_options, .parser = parse_option, .args_doc = help_usage, .doc = help_text};
    argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &parser);
}

void options_free(struct options *options)
{
    free(options->inputs);
    for (size_t i = 0; i < options->forwarded_count; i++)
        free(options->forwarded[i]);
    free(options->forwarded);
    free(options->invocation);
}

char *options_core_path(const struct options *options, pid_t pid)
{
    if (options->core_path)
        return must_strdup(options->core_path);
    return options->gcore && !options->bundle ? core_default_path(options->output, pid) : NULL;
}
