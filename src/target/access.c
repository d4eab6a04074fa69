#include "target/access.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/descriptors.h"

enum {
    DESCRIPTORS_TO_RECORD = 20
};

#define USE_SUDO "run wallprof with sudo"
#define ADD_CAPABILITY                                                                             \
    "give the container CAP_SYS_PTRACE (docker: --cap-add SYS_PTRACE; Kubernetes: "                \
    "securityContext.capabilities.add), or run wallprof on the host"

static int read_ptrace_scope(void)
{
    struct buffer text = {0};
    buffer_read_file(&text, "/proc/sys/kernel/yama/ptrace_scope");
    int scope = (int)strtol(buffer_text(&text), NULL, 10);
    buffer_free(&text);
    return scope;
}

bool access_is_only_to_descendants(void)
{
    return read_ptrace_scope() == 1 && !process_has_own_capability(CAP_SYS_PTRACE);
}

static bool in_container(void)
{
    return access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
           getenv("KUBERNETES_SERVICE_HOST") || getenv("container");
}

/* The kernel hands the /proc files of a process that is not dumpable to root. */
static bool is_dumpable(const struct task_status *target)
{
    struct stat status;
    return stat(task_path(target->process, "mem").text, &status) != 0 ||
           status.st_uid == target->effective_uid;
}

static void explain_missing_capability(const struct access_facts *facts, const char *detail,
                                       struct error *error)
{
    const struct task_status *target = &facts->target;
    uid_t us = facts->self.uid;
    const char *sudo = us == 0               ? ADD_CAPABILITY
                       : facts->in_container ? USE_SUDO "; if that is not enough, " ADD_CAPABILITY
                                             : USE_SUDO;

    if (target->uid != us || target->effective_uid != us || target->saved_uid != us) {
        uid_t owner = target->uid != us             ? target->uid
                      : target->effective_uid != us ? target->effective_uid
                                                    : target->saved_uid;
        error_set(error, "it belongs to another user (uid %u)%s", owner,
                  us == 0 ? ", and we lack CAP_SYS_PTRACE" : "");
    } else if (!facts->dumpable) {
        error_set(error, "it has changed user or made itself undumpable, so tracing it takes "
                         "CAP_SYS_PTRACE");
    } else if (facts->ptrace_scope > 0) {
        error_set(error, "Yama's ptrace_scope is %d, which %s", facts->ptrace_scope,
                  facts->ptrace_scope == 1 ? "lets a program trace only its own descendants"
                                           : "keeps tracing for those with CAP_SYS_PTRACE");
        error_cure(error, "%s, or set sysctl kernel.yama.ptrace_scope=0", sudo);
        return;
    } else if (target->capabilities & ~facts->self.capabilities) {
        error_set(error, "it has capabilities that we lack, and we lack CAP_SYS_PTRACE");
    } else {
        error_set(error, "%s, and we lack CAP_SYS_PTRACE", detail);
    }
    error_cure(error, "%s", sudo);
}

static bool may_open_memory(const struct access_facts *facts)
{
    uid_t owner = facts->dumpable ? facts->target.effective_uid : 0;
    return owner == facts->self.effective_uid ||
           facts->self.capabilities & (1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH);
}

void access_reason(const struct access_facts *facts, const char *detail, struct error *error)
{
    if (facts->ptrace_scope >= 3) {
        error_set(error, "Yama's ptrace_scope is 3, which forbids all tracing");
        error_cure(error, "only a reboot with a lower kernel.yama.ptrace_scope undoes that");
    } else if (!(facts->self.capabilities >> CAP_SYS_PTRACE & 1)) {
        explain_missing_capability(facts, detail, error);
    } else if (!may_open_memory(facts)) {
        error_set(error, "its files in /proc belong to another user, and we lack "
                         "CAP_DAC_READ_SEARCH");
        error_cure(error, "grant that capability as well as CAP_SYS_PTRACE");
    } else {
        error_set(error, "%s", detail);
        error_cure(error, "%s",
                   facts->self.seccomp
                       ? "a seccomp filter is in force here; check that it allows ptrace"
                       : "check whether SELinux, AppArmor or a user namespace forbids tracing it");
    }
}

static bool add_attach_context(const struct task_status *target, struct error *error)
{
    return error_context(error, "cannot attach to %d (%s)", target->process, target->name);
}

/* A tracer may hold any one thread. Another profiler holds it only for an instant, so a
 * tracer counts only if it is still there 2 ms later. */
static pid_t find_tracer(pid_t pid)
{
    struct tid_list threads = {0};
    pid_t tracer = 0;
    process_list_threads(pid, &threads);
    for (size_t i = 0; i < threads.count && !tracer; i++) {
        struct task_status thread;
        if (!task_read_status(threads.ids[i], &thread) || !thread.tracer)
            continue;
        clock_sleep(2 * MILLISECOND);
        if (task_read_status(threads.ids[i], &thread))
            tracer = thread.tracer;
    }
    free(threads.ids);
    return tracer;
}

/* The failures that have nothing to do with permissions. */
static bool check_traceable(pid_t pid, struct task_status *target, struct error *error)
{
    if (!task_read_status(pid, target)) {
        if (errno != ENOENT && errno != ESRCH)
            return error_errno(error, "cannot attach to %d: cannot read /proc/%d/status", pid, pid);
        error_set(error, "cannot attach to %d: no such process", pid);
        return error_cure(error, "%s",
                          access("/proc/self/status", F_OK) == 0
                              ? "check the pid with ps; a container numbers its processes itself"
                              : "/proc is not mounted here; mount it and try again");
    }
    if (target->process != pid) {
        error_set(error, "cannot attach to %d: it is a thread of process %d", pid, target->process);
        return error_cure(error, "use -p %d, and -m to pick threads by name", target->process);
    }
    struct task_status tracer;
    if (pid == getpid()) {
        error_set(error, "that is wallprof itself");
    } else if (target->kernel_thread) {
        error_set(error, "it is a kernel thread, which has no user stack");
    } else if (!process_live_thread(pid)) {
        error_set(error, "it has ended");
    } else if ((target->threads != 1 || target->tracer) &&
               task_read_status(find_tracer(pid), &tracer)) {
        error_set(error, "it is already traced by %d (%s)", tracer.process, tracer.name);
        error_cure(error, "stop that tracer and try again");
    } else {
        return true;
    }
    return add_attach_context(target, error);
}

bool access_explain(pid_t pid, const char *detail, struct error *error)
{
    struct access_facts facts = {.ptrace_scope = read_ptrace_scope(),
                                 .in_container = in_container()};
    if (!check_traceable(pid, &facts.target, error))
        return false;
    task_read_status(getpid(), &facts.self);
    facts.dumpable = is_dumpable(&facts.target);
    access_reason(&facts, detail, error);
    return add_attach_context(&facts.target, error);
}

bool access_check(pid_t pid, struct error *error)
{
    struct task_status target;
    if (!descriptors_ensure(DESCRIPTORS_TO_RECORD, error))
        return error_context(error, "cannot attach to %d", pid);
    if (!check_traceable(pid, &target, error))
        return false;
    /* Opening this file passes through the same check as an attach does. */
    int fd = open(task_path(process_live_thread(pid), "mem").text, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        close(fd);
    else if (errno == EACCES || errno == EPERM)
        return access_explain(pid, "permission denied", error);
    return true;
}
