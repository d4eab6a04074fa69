#include "format/text/gdb/gdb_messages.h"

#include <string.h>

#include "base/text.h"
#include "format/text/common/scan.h"

/* How the characters that boxes are drawn with begin in UTF-8. */
#define BOX_DRAWING "\xe2\x94"

static const char *const banner[] = {
    "GNU gdb",
    "Copyright (C)",
    "License GPL",
    "This is free software",
    "There is NO WARRANTY",
    "Type \"",
    "and \"show ",
    "This GDB ",
    "For bug reporting",
    "<http",
    "Find the GDB manual",
    "For help, type",
    NULL,
};

static const char *const progress[] = {
    "Attaching to ",
    "Detaching from ",
    "Reading ",
    "Loaded symbols",
    "Load new symbol",
    "(No debugging symbols",
    "(no debugging symbols",
    "Using host libthread_db",
    "Downloading ",
    "Missing separate debuginfo",
    "Missing rpms",
    "Try: ",
    "Enable debuginfod",
    "Debuginfod has",
    "To make this setting",
    "Remote debugging",
    "Core was generated",
    "Program terminated",
    "Program received",
    "Starting program",
    "Continuing.",
    "Current language:",
    "warning: ",
    "Warning: ",
    "Use 'set logging",
    "Use `info auto-load",
    "Copying output",
    "Copying debug",
    "Redirecting output",
    "Redirecting debug",
    "Done logging",
    "A debugging session",
    "Quit anyway?",
    "The program is running",
    "Inferior ",
    "done.",
    NULL,
};

static const char *const around_frames[] = {
    "No locals.",
    "No symbol table info",
    "No arguments.",
    "Python Exception",
    "Id   Target Id",
    "+bt",
    "+thread apply",
    "+set ",
    "TS ",
    NULL,
};

const char *gdb_find_pager(const char *text, const char **after)
{
    static const char *const questions[] = {
        "--Type <RET> for more, q to quit, c to continue without paging--",
        "---Type <return> to continue, or q <return> to quit---",
    };
    for (const char *at = text; (at = strstr(at, "--")); at++) {
        *after = at;
        for (size_t i = 0; i < COUNT_OF(questions); i++) {
            if (!scan_literal(after, questions[i]))
                continue;
            if ((**after == 'c' || **after == 'q') && !*skip_blanks(*after + 1))
                *after += strlen(*after);
            return at;
        }
    }
    return NULL;
}

const char *gdb_skip_prompts(const char *text, bool *has_prompt)
{
    *has_prompt = false;
    for (const char *at = skip_blanks(text); scan_literal(&at, "(gdb)"); at = skip_blanks(at)) {
        *has_prompt = true;
        text = at;
    }
    return text;
}

/* On a terminal, a recent gdb puts its messages in boxes and after emoji. */
static const char *skip_decoration(const char *text)
{
    while (is_blank(*text) || *text & 0x80)
        text++;
    return text;
}

bool gdb_is_cut_notice(const char *text)
{
    static const char *const notices[] = {
        "(More stack frames follow",
        "Backtrace stopped",
        "Cannot access memory at address",
        "Previous frame ",
        NULL,
    };
    text = skip_decoration(text);
    return starts_with_any(text, notices) || bytes_equal(bytes_of(text), "Quit");
}

/* "48\t  source text", a row of "info threads", or a value such as "$1 = 5". */
static bool is_numbered(const char *at)
{
    uint64_t number;
    if (scan_literal(&at, "$"))
        return scan_decimal(&at, &number);
    if (scan_literal(&at, "*"))
        scan_blanks(&at);
    return scan_decimal(&at, &number) && (*at == '\t' || (at[0] == ' ' && at[1] == ' '));
}

/* Where the target stopped: a frame without a number. */
static bool is_stop(const char *text)
{
    const char *at = text;
    uint64_t address;
    if (scan_literal(&at, "0x"))
        return scan_hex(&at, &address) && scan_literal(&at, " in ");
    return (strstr(text, " (") && strstr(text, ") at ")) || strstr(text, " received signal SIG");
}

bool gdb_is_message(const char *text)
{
    bool is_rule = text_starts_with(text, BOX_DRAWING);
    text = skip_decoration(text);
    struct bytes whole = bytes_of(text);
    return is_rule || (text[0] == '[' && bytes_cut_suffix(&whole, "]")) ||
           starts_with_any(text, banner) || starts_with_any(text, progress) ||
           starts_with_any(text, around_frames) || is_numbered(text) ||
           (!strchr(text, '#') && is_stop(text));
}
