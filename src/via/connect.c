#include "via/connect.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"
#include "record/container.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/files.h"
#include "via/refusal.h"
#include "via/server.h"

/* A shell reads ahead, so each script is one line, and nothing follows it until it has answered.
 * The answer is spelt so that an echo of the script is not taken for it. */
#define ANSWER "wallprof-answers:"
#define SAY "echo wallprof-''answers:"

/* Gives "+wallprof+gdbserver=x86_64", or "-TOOL" in place of "=..." if a copy cannot be sent. */
static const char probe_script[] =
    SAY "$([ -t 0 ] && echo +terminal)"
        "$(command -v wallprof >/dev/null && echo +wallprof)"
        "$(command -v gdbserver >/dev/null && echo +gdbserver)"
        "$(for t in uname mktemp chmod rm head wc; do "
        "command -v $t >/dev/null || { echo -$t; exit; }; done; echo =$(uname -m))\n";

/* The file loses its name before its first byte, so that no failure can leave it behind. */
#define UPLOAD_SCRIPT                                                                              \
    "umask 077; for d in \"${TMPDIR:-/tmp}\" /tmp /var/tmp /dev/shm . ''; do [ -n \"$d\" ] && "    \
    "f=$(mktemp \"$d/wallprof.XXXXXX\" 2>/dev/null) || continue; "                                 \
    "chmod 700 \"$f\" && [ -x \"$f\" ] && break; rm -f \"$f\"; done; "                             \
    "if [ -z \"$d\" ]; then " SAY "; exit; fi; exec 3>\"$f\" 4<\"$f\"; rm -f \"$f\"; " SAY         \
    "\"$d\"; "                                                                                     \
    "head -c %zu >&3; exec 3>&-; "                                                                 \
    "[ $(wc -c </proc/self/fd/4) = %zu ] && exec /proc/self/fd/4 " SERVER_OPTION "; exit 1\n"

/* If the transport falls silent during a pause, gdbserver would hold the target for as long as that
 * lasts. So a loop ends a gdbserver that has held it for ten seconds without a word, and the kernel
 * then sets the target free. Without --once, gdbserver would spin at the end of its input. */
#define GDBSERVER_SCRIPT                                                                           \
    "if [ ! -d /proc/%d ]; then " SAY "absent; exit; fi; "                                         \
    "(trap '' HUP TERM; n=0; while sleep 1 && kill -0 $$; do now=$(grep ctxt /proc/$$/status); "   \
    "if [ \"$now\" = \"$was\" ] && grep -q \"^TracerPid:.$$\\$\" /proc/%d/status; "                \
    "then n=$((n + 1)); else n=0; fi; was=$now; [ $n -lt 10 ] || kill -9 $$; done) "               \
    "</dev/null >/dev/null 2>&1 & " SAY "; exec gdbserver --once --multi - 2>/dev/null\n"

/* Gives "Name: pause Pid: 1 Threads: 1 Name: ...". */
static const char processes_script[] =
    "(all=$(grep -shE '^(Name|Pid|Threads):' /proc/[0-9]*/status); set -f; " SAY " $all)\n";

/* A failure to send shows as the lack of an answer. */
static char *ask(struct transport *transport, const char *script, struct error *error)
{
    transport_send(transport, script, strlen(script));
    return transport_await(transport, ANSWER, error);
}

static enum via_tool await_server(struct transport *transport, struct error *error)
{
    char *version = transport_await(transport, SERVER_GREETING, error);
    if (!version) {
        error_context(error, "the wallprof over there did not start");
        return VIA_NOTHING;
    }
    bool understood = strcmp(version, SERVER_PROTOCOL) == 0;
    free(version);
    if (understood)
        return VIA_WALLPROF;
    error_set(error, "the wallprof over there is too different a version from this one");
    error_cure(error, "install the same version on both sides");
    return VIA_NOTHING;
}

static bool copy_would_run(Elf *self, const char *found, struct error *error)
{
    GElf_Phdr segment;
    struct utsname here = {0};
    uname(&here);
    if (!self || elf_file_segment(self, PT_INTERP, &segment))
        return error_set(error, "this wallprof is not static, so it cannot send a copy of itself");
    const char *last = found + strcspn(found, "-=");
    const char *machine = *last ? last + 1 : "";
    if (*last == '-') {
        error_set(error, "sending a copy of this wallprof needs %s there", last + 1);
        return error_cure(error, "install that or wallprof there");
    }
    if (strcmp(machine, here.machine) != 0)
        return error_set(error, "this wallprof is for %s, and that machine is %s", here.machine,
                         *machine ? machine : "unknown");
    return true;
}

static enum via_tool upload_self(struct transport *transport, Elf *self, struct error *error)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(self, &size);
    char *script = must_format(UPLOAD_SCRIPT, size, size);
    char *folder = ask(transport, script, error);
    free(script);
    enum via_tool tool = VIA_NOTHING;
    if (folder && *folder) {
        message("there is no wallprof there, so sending a temporary copy of this one (%s) to %s; "
                "it is removed again",
                text_size(size).text, folder);
        transport_send(transport, bytes, size);
        tool = await_server(transport, error);
        if (tool == VIA_NOTHING && !*error->cure)
            error_cure(error, "if %s is full, name another folder: --via '... env TMPDIR=DIR'",
                       folder);
    } else if (folder) {
        error_set(error, "no folder over there would take a copy of wallprof and run it");
        error_cure(error, "install wallprof there, or name a folder: --via '... env TMPDIR=DIR'");
    }
    free(folder);
    return tool;
}

static enum via_tool try_uploading_self(struct transport *transport, const char *found,
                                        const char *gdbserver_lacks, struct error *error)
{
    Elf *self = elf_file_open(OUR_ROOT, "/proc/self/exe");
    enum via_tool tool = VIA_NOTHING;
    if (copy_would_run(self, found, error)) {
        tool = upload_self(transport, self, error);
    } else {
        if (strstr(found, "+gdbserver"))
            error_context(error, "'%s' leads to no wallprof, and its gdbserver %s",
                          transport->prefix, gdbserver_lacks);
        else
            error_context(error, "'%s' leads to neither wallprof nor gdbserver", transport->prefix);
        if (!*error->cure)
            error_cure(error, "install one there, or use a static wallprof built for that machine "
                              "(./bootstrap static)");
    }
    elf_file_close(self);
    return tool;
}

/* An image without a shell may still have a wallprof. The first try has touched no process: that
 * takes a request, and none is sent before an answer. `error` comes with that try's failure. */
static enum via_tool connect_without_shell(struct transport *transport, const char *prefix,
                                           struct error *error)
{
    if (refusal_of(transport, "sh") == REFUSAL_OTHER)
        return VIA_NOTHING;
    message("sh did not start over there, so trying wallprof without it");
    struct error first = *error;
    if (!transport_open(transport, prefix, "wallprof " SERVER_OPTION, error))
        return VIA_NOTHING;
    enum via_tool tool = await_server(transport, error);
    if (transport->pid)
        return tool;
    enum refusal refusal = refusal_of(transport, "wallprof");
    if (refusal == REFUSAL_OF_PROGRAM) {
        error_set(error, "'%s' leads to neither sh nor wallprof", prefix);
        error_cure(error, "put a static wallprof on the PATH there, or run wallprof on the host, "
                          "or in a debug container that shares the pids");
    } else if (refusal == REFUSAL_UNEXPLAINED) {
        *error = first;
        error_cure(error, "check the prefix; the far side needs sh or wallprof on its PATH");
    }
    return VIA_NOTHING;
}

enum via_tool via_connect(struct transport *transport, const char *prefix,
                          const char *gdbserver_lacks, struct error *error)
{
    if (!transport_open(transport, prefix, "sh", error))
        return VIA_NOTHING;
    char *found = ask(transport, probe_script, error);
    if (!found)
        return connect_without_shell(transport, prefix, error);

    enum via_tool tool = VIA_NOTHING;
    if (strstr(found, "+terminal")) {
        error_set(error, "'%s' puts a terminal in the way, which would garble the data", prefix);
        error_cure(error, "leave out its -t");
    } else if (strstr(found, "+wallprof")) {
        static const char script[] = "exec wallprof " SERVER_OPTION "\n";
        transport_send(transport, script, strlen(script));
        tool = await_server(transport, error);
    } else if (strstr(found, "+gdbserver") && !gdbserver_lacks) {
        tool = VIA_GDBSERVER;
    } else {
        tool = try_uploading_self(transport, found, gdbserver_lacks, error);
    }
    free(found);
    return tool;
}

/* A wallprof over there would say this itself. Returns false if the transport has failed. */
static bool warn_of_init(struct transport *transport, struct error *error)
{
    char *answer = ask(transport, processes_script, error);
    if (!answer)
        return false;
    struct task_status *processes = NULL;
    size_t count = 0, capacity = 0;
    for (const char *at = answer; (at = strstr(at, "Name: ")); at++) {
        struct task_status next = {0};
        char pid[10], threads[10];
        if (sscanf(at, "Name: %63s Pid: %9[0-9] Threads: %9[0-9]", next.name, pid, threads) != 3 ||
            strcmp(next.name, "grep") == 0)
            continue;
        next.process = (pid_t)strtol(pid, NULL, 10);
        next.threads = strtoul(threads, NULL, 10);
        ARRAY_PUSH(processes, count, capacity, next);
    }
    char *suggestion = container_suggest_among(processes, count);
    if (suggestion)
        message("%s", suggestion);
    free(suggestion);
    free(processes);
    free(answer);
    return true;
}

char *via_start_gdbserver(struct transport *transport, pid_t target, struct error *error)
{
    if (target == 1 && !warn_of_init(transport, error))
        return NULL;
    char *script = must_format(GDBSERVER_SCRIPT, target, target);
    char *answer = ask(transport, script, error);
    bool started = answer && !*answer;
    if (answer && !started) {
        error_set(error, "cannot attach to %d: no such process over there", target);
        error_cure(error, "check the pid with: %s ps ax", transport->prefix);
    }
    free(script);
    free(answer);
    started = started && transport_relay_errors(transport, error);
    /* gdb can only start a transport of its own, so it is given one that joins it to ours. */
    return started ? must_format("| exec 3<&0; cat <&3 >/proc/%d/fd/%d & exec cat /proc/%d/fd/%d",
                                 getpid(), transport->to, getpid(), transport->from)
                   : NULL;
}
