#include "profile/processes.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    LONGEST_NAME = 100
};

bool has_several_processes(const struct profile *profile)
{
    for (size_t i = 1; profile->process_count > 2 && i < profile->process_count; i++)
        if (process_label(&profile->processes[i]) || profile->processes[i].input)
            return true;
    return false;
}

uint32_t profile_input_count(const struct profile *profile)
{
    uint32_t last = 0;
    for (size_t i = 0; i < profile->thread_count; i++)
        last = MAX(last, profile->threads[i].input);
    for (size_t i = 0; i < profile->process_count; i++)
        last = MAX(last, profile->processes[i].input);
    return last + 1;
}

string_id process_name(const struct profile *profile, process_index index)
{
    const struct process *process = &profile->processes[index];
    if (process->group)
        return process->group;
    if (process_label(process))
        return process_label(process);
    return index && process->pid == profile->meta.pid ? profile->meta.process : process->name;
}

struct quantity process_count_text(uint64_t count)
{
    struct quantity out;
    snprintf(out.text, sizeof out.text, "%llu process%s", (unsigned long long)count,
             count == 1 ? "" : "es");
    return out;
}

char *process_identity(const struct profile *profile, process_index index)
{
    const struct process *process = &profile->processes[index];
    if (process->members > 1)
        return must_strdup(process_count_text(process->members).text);
    return must_format("pid %d%s%s", process->pid, process->host ? " on " : "",
                       profile_text(profile, process->host));
}

char *process_caption(const struct profile *profile, process_index index)
{
    const char *name = profile_text(profile, process_name(profile, index));
    size_t length = strnlen(name, LONGEST_NAME);
    while (length && (name[length] & 0xc0) == 0x80)
        length--;
    char *identity = process_identity(profile, index);
    char *caption = must_format("%.*s%s (%s)", *name ? (int)length : LONGEST_NAME,
                                *name ? name : "process", name[length] ? "..." : "", identity);
    free(identity);
    return caption;
}

char *thread_caption(const struct profile *profile, const struct thread *thread)
{
    const char *name = profile_text(profile, thread->name);
    if (!thread->process || !has_several_processes(profile))
        return must_format("%s (%d)", name, thread->tid);
    const struct process *process = &profile->processes[thread->process];
    char *of_process = process_caption(profile, thread->process);
    if (thread->tid == process->pid && thread->name == process->name)
        return of_process;
    char *caption = must_format("%s (%d) in %s", name, thread->tid, of_process);
    free(of_process);
    return caption;
}

bool *one_thread_processes(const struct profile *profile)
{
    bool *is_one = must_calloc(profile->process_count, sizeof *is_one);
    uint64_t *threads = must_calloc(profile->process_count, sizeof *threads);
    for (size_t i = 1; i < profile->process_count; i++)
        is_one[i] = true;
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        const struct process *process = &profile->processes[thread->process];
        /* A later recording of the process has the same threads again. */
        threads[thread->process] += thread->input == process->input ? thread->members : 0;
        if (threads[thread->process] > MAX(process->members, 1) ||
            (thread->name && thread->name != process->name && thread->tid != process->pid))
            is_one[thread->process] = false;
    }
    free(threads);
    return is_one;
}

bool process_says_it_waits(const struct profile *profile, process_index index)
{
    return profile->process_count > 2 && profile->processes[index].retitled &&
           text_ends_with(profile_text(profile, process_name(profile, index)), " waiting");
}

/* Takes in the likes of 10.0.0.1, and of a place in a log, 0/3000A48. */
static size_t number_length(const char *text)
{
    size_t length = 0;
    while (isdigit((unsigned char)text[length])) {
        length += strspn(text + length, "0123456789ABCDEF");
        if ((text[length] == '.' || text[length] == '/') &&
            isdigit((unsigned char)text[length + 1]))
            length++;
    }
    return length;
}

/* Where "[local]" or "host(port)" ends, if another word follows; else the title's length. */
static size_t client_end(const char *title)
{
    for (const char *at = title; (at = strpbrk(at, "[(")); at++) {
        size_t port = strspn(at + 1, "0123456789*");
        if (text_starts_with(at, "[local] "))
            return (size_t)(at - title) + strlen("[local]");
        if (port && at > title && at[-1] != ' ' && text_starts_with(at + 1 + port, ") "))
            return (size_t)(at - title) + port + strlen("()");
    }
    return strlen(title);
}

bool process_kind(struct buffer *out, const struct profile *profile, process_index index,
                  enum likeness likeness, size_t kept)
{
    const char *name = profile_text(profile, process_name(profile, index));
    if (!profile->processes[index].retitled) {
        buffer_append_text(out, name);
        return false;
    }
    bool is_whole = likeness == LIKE_WAITING && process_says_it_waits(profile, index);
    size_t end = is_whole ? strlen(name) : client_end(name);
    for (size_t at = 0; at < end;) {
        size_t number = number_length(name + at), length = number ? number : 1;
        if (number && at + number >= kept)
            buffer_append_char(out, '*');
        else
            buffer_append(out, name + at, length);
        at += length;
    }
    return name[end] != '\0';
}
