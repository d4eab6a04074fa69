#include "cli/help.h"

#include <stddef.h>

enum {
    SOURCE = 1,
    RECORD,
    VIEW,
    OUTPUT
};

const struct argp_option help_options[] = {
    {NULL, 0, NULL, 0, "What to profile:", SOURCE},
    {"pid", 'p', "PID", 0, "Sample every thread of this process", SOURCE},
    {"input", 'i', "FILE", 0,
     "Read a saved profile, a bundle, a core, a gdb, eu-stack or perf log, or folded stacks "
     "(- is stdin); several are merged",
     SOURCE},
    {"via", KEY_VIA, "PREFIX", 0,
     "The process is where this command prefix leads, such as 'ssh node3' or 'kubectl exec -i "
     "POD --'. Uses the wallprof or gdbserver there, or a copy of a static wallprof",
     SOURCE},
    {"remote", KEY_REMOTE, "HOST:PORT", 0,
     "Sample through a gdbserver that you have started; -p is needed only if it has no process",
     SOURCE},
    {"sysroot", KEY_SYSROOT, "DIR", 0,
     "For gdbserver or a core, look for the process's files under here first", SOURCE},

    {NULL, 0, NULL, 0, "Recording:", RECORD},
    {"samples", 'n', "N", 0,
     "Samples to take of each thread (default 1000; no limit with --duration or a COMMAND)",
     RECORD},
    {"sleep", 's', "SECS", 0,
     "Mean time between samples, jittered (default 0.01, stretched to keep to --max-pause)",
     RECORD},
    {"duration", KEY_DURATION, "SECS", 0, "Stop after this long", RECORD},
    {"max-pause", KEY_MAX_PAUSE, "PERCENT", 0,
     "Let gdb pause the target this share of the time at most (default 20 unless -s is given)",
     RECORD},
    {"max-depth", KEY_MAX_DEPTH, "N", 0,
     "Keep the innermost N frames of a stack, and mark it as cut (default 16384)", RECORD},
    {"engine", KEY_ENGINE, "NAME", 0,
     "gdb (default) pauses all threads for each sample; native needs no gdb, and pauses nothing as "
     "root, else single running threads; trace times every wait through perf events, as root",
     RECORD},
    {"gdb-path", 'g', "FILE", 0, "The gdb to run (default: the one on PATH)", RECORD},
    {"detachattach", 'd', NULL, 0, "Detach gdb between samples", RECORD},
    {"gcore", KEY_GCORE, "FILE", OPTION_ARG_OPTIONAL,
     "Afterwards write a core (default core.PID, beside the output); the target pauses meanwhile",
     RECORD},
    {"bundle", KEY_BUNDLE, "FILE", 0,
     "Write one .tar.gz or .tar.zst for a support case: the profile, a flame graph, gdb's "
     "backtraces, perf's profile and, with --gcore, the core",
     RECORD},
    {"live", KEY_LIVE, NULL, 0, "Watch the profile grow in the viewer; quitting saves it", RECORD},
    {"debug-dir", KEY_DEBUG_DIR, "DIR", 0,
     "Look here first for debug files; with -i, name a profile that was taken without them",
     RECORD},
    {"quiet", KEY_QUIET, NULL, 0, "Print only warnings and errors on stderr", RECORD},

    {NULL, 0, NULL, 0, "Views, for the viewer and every output:", VIEW},
    {"match", 'm', "LIST", 0, "Only threads whose name contains one of these, separated by commas",
     VIEW},
    {"exclude", 'x', "LIST", 0, "Leave out such threads", VIEW},
    {"on-cpu", KEY_ON_CPU, NULL, 0, "Only the time spent running", VIEW},
    {"off-cpu", KEY_OFF_CPU, NULL, 0, "Only the time spent waiting, also for a CPU", VIEW},
    {"from", KEY_FROM, "SECS", 0, "Leave out the time before this", VIEW},
    {"to", KEY_TO, "SECS", 0, "Leave out the time after this", VIEW},
    {"focus", KEY_FOCUS, "REGEX", 0, "Only stacks with a function that matches", VIEW},
    {"ignore", KEY_IGNORE, "REGEX", 0, "Leave out such stacks", VIEW},
    {"group", KEY_GROUP, NULL, 0, "Merge each thread pool", VIEW},
    {"hide-idle", KEY_HIDE_IDLE, NULL, 0,
     "Leave out threads that waited for work in one place throughout", VIEW},
    {"invert", 'v', NULL, 0, "Innermost functions first", VIEW},
    {"short-names", KEY_SHORT_NAMES, NULL, 0, "Fold parameter lists and template arguments", VIEW},
    {"lines", KEY_LINES, NULL, 0, "Split functions by source line", VIEW},
    {"kernel", KEY_KERNEL, NULL, 0,
     "Add the system call and kernel frames (native and trace engines)", VIEW},
    {"wakers", KEY_WAKERS, NULL, 0, "Record and show who ended each wait (trace engine)", VIEW},
    {"diff", KEY_DIFF, "BASE", 0,
     "What grew and shrank since the profile BASE; with --format json, as data", VIEW},
    {"diff-by", KEY_DIFF_BY, "WHAT", 0,
     "Compare time (the default for two commands that were recorded to their end) or share", VIEW},
    {"fail-above", KEY_FAIL_ABOVE, "PERCENT", 0,
     "Exit with 3 if, beyond noise, the total time grew by more than this, or a function's share "
     "by as many points",
     VIEW},
    {"locks", KEY_LOCKS, NULL, 0, "Who waited on which lock, and who held it", VIEW},
    {"info", KEY_INFO, NULL, 0, "Print how the profile was taken, and what that cost", VIEW},

    {NULL, 0, NULL, 0, "Output (by default the viewer on a terminal, else the text tree):", OUTPUT},
    {"output", 'o', "FILE", 0,
     "Write here (- is stdout), in the format of its ending: .json .txt .folded .svg .pb.gz "
     ".speedscope.json; else gdbpmp's, which loses nothing",
     OUTPUT},
    {"format", KEY_FORMAT, "NAME", 0,
     "gdbpmp, json, text, flat, stacks, folded, svg, pprof or speedscope; to stdout without -o",
     OUTPUT},
    {"threshold", 't', "PERCENT", 0, "Hide the callees of nodes with a smaller share (default 0.1)",
     OUTPUT},
    {"max-width", 'w', "COLUMNS", 0, "Wrap text here (default: the terminal's width; 0 for never)",
     OUTPUT},
    {"truncate", 'r', NULL, 0, "Cut long lines instead of wrapping them", OUTPUT},
    {0},
};

const char help_usage[] = "-p PID [-o FILE]\n"
                          "[-o FILE] -- COMMAND [ARG...]\n"
                          "-i FILE [-i FILE...] [-o FILE]";

const char help_text[] =
    "A wall-clock profiler: shows where each thread of a process runs and waits.\v"
    "Examples:\n"
    "  wallprof -p 4312 -n 100 -o gdbpmp.data     record 100 samples\n"
    "  wallprof -i gdbpmp.data                    browse them (? lists the keys)\n"
    "  wallprof -i gdbpmp.data --group | less     read them as text\n"
    "  wallprof -i gdbpmp.data -o flame.svg       draw a flame graph\n"
    "  wallprof -p 4312 -o gdbpmp.data --gcore    take a core too\n"
    "  wallprof -p 4312 --engine native --live    watch a busy daemon, gently\n"
    "  wallprof -o make.svg -- make -j1           profile a command until it ends\n"
    "  wallprof -p 4312 --bundle case.tar.gz      collect all for a support case\n"
    "  wallprof -p 4312 --via 'ssh node3'         profile on another host\n"
    "  wallprof -p 4312 -n 20 --locks             find a deadlock or a hot lock\n"
    "  wallprof -i new.data --diff old.data       see what changed\n"
    "\n"
    "Ctrl-C ends a recording and keeps its samples. Long options take _ for -.\n"
    "A pause can fail epoll_wait and a few other calls with EINTR, or cut a large\n"
    "read or write short. As root, native and trace never pause; see the man page.\n"
    "Exit status: 0, or the COMMAND's, if a profile was delivered; 1 on failure;\n"
    "2 on wrong usage; 3 on a slowdown that --fail-above forbids.";
