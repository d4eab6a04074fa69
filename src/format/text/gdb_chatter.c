#include "format/text/gdb_chatter.h"

#include <string.h>

#include "format/text/scan.h"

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

static bool scan_pager(const char **at)
{
    if (!scan_literal(at, "--Type <RET> for more, q to quit, c to continue without paging--") &&
        !scan_literal(at, "---Type <return> to continue, or q <return> to quit---"))
        return false;
    struct bytes answer = bytes_of(*at);
    if (bytes_equal(answer, "c") || bytes_equal(answer, "q"))
        *at += strlen(*at);
    return true;
}

const char *gdb_skip_prompts(const char *text, bool *has_prompt)
{
    *has_prompt = false;
    for (;;) {
        const char *at = skip_blanks(text);
        if (scan_literal(&at, "(gdb)"))
            *has_prompt = true;
        else if (!scan_pager(&at))
            return text;
        text = at;
    }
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
    return starts_with_any(skip_blanks(text), notices) || bytes_equal(bytes_of(text), "Quit");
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

bool gdb_is_chatter(const char *text)
{
    text = skip_blanks(text);
    struct bytes whole = bytes_of(text);
    return (text[0] == '[' && bytes_cut_suffix(&whole, "]")) || starts_with_any(text, banner) ||
           starts_with_any(text, progress) || starts_with_any(text, around_frames) ||
           is_numbered(text) || (!strchr(text, '#') && is_stop(text));
}
