/* What processes are called, and which are alike. */
#ifndef WALLPROF_PROFILE_PROCESSES_H
#define WALLPROF_PROFILE_PROCESSES_H

#include "base/text.h"
#include "profile/profile.h"

/* Whether the process is a level above the thread. A view keeps its source's table of processes,
 * with the same indexes, so no filter changes this. Bare pids, as imports have them, do not count.
 * Ask once: it may look at every process. */
bool has_several_processes(const struct profile *profile);

/* How many recordings were merged into it; 1 if it is no merge. */
uint32_t profile_input_count(const struct profile *profile);

/* Its label, or that of the group that it stands for; 0 if that is not known. */
string_id process_name(const struct profile *profile, process_index index);

/* "1 process", "4 processes" */
struct quantity process_count_text(uint64_t count);
/* "pid 12", "pid 12 on alpha", or "4 processes" for a group. The caller frees it. */
char *process_identity(const struct profile *profile, process_index index);
/* "nginx: worker process (pid 12)"; a very long name is cut. The caller frees it. */
char *process_caption(const struct profile *profile, process_index index);
/* "worker (13)". With several processes, "worker (13) in app (pid 12)", or for its main thread
 * "app (pid 12)". The caller frees it. */
char *thread_caption(const struct profile *profile, const struct thread *thread);

/* By process: whether it has only one thread, or one for each that it stands for, so that a level
 * for the thread would only repeat it. The caller frees the answers. */
bool *one_thread_processes(const struct profile *profile);

/* The name that a thread is pooled by. After an exec, the one thread of a process may have another
 * name than the process, and is still like the others. */
static inline const char *name_for_pool(const struct profile *profile, const struct thread *thread,
                                        bool is_only_thread)
{
    string_id program = profile->processes[thread->process].name;
    return profile_text(profile, is_only_thread && program ? program : thread->name);
}

/* Whether it is one of several, and its title ends in "waiting". That is how PostgreSQL shows a
 * wait for one of its own locks, which sleeps just as an idle session does. */
bool process_says_it_waits(const struct profile *profile, process_index index);

enum likeness {
    LIKE_ROLE,    /* all sessions of a database are alike */
    LIKE_WAITING, /* but for those that say that they wait */
};

/* Appends what like processes have in common. That is the name of a program. Of a title, it is the
 * text with '*' for each number, up to the address of a client, after which servers put their
 * activity. Numbers within the first `kept` bytes stay. Returns whether an activity was left out.
 */
bool process_kind(struct buffer *out, const struct profile *profile, process_index index,
                  enum likeness likeness, size_t kept);

#endif
