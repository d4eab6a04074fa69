/* Finds out what one thread is doing, in the way that disturbs it least. */
#ifndef WALLPROF_ENGINE_NATIVE_SAMPLER_H
#define WALLPROF_ENGINE_NATIVE_SAMPLER_H

#include "engine/collector.h"
#include "engine/native/stop.h"
#include "engine/native/task_files.h"
#include "symbols/unwind/unwind.h"

struct watched_thread {
    struct task_files files;
    size_t index; /* in the profile */
    char name[TASK_NAME_SIZE];
    uint64_t birth;
    int64_t first_seen, name_due;
    bool wanted;  /* by -m and -x */
    bool exiting; /* a main thread can stay so for good */
    bool gone;

    /* If `settled`, it was last seen asleep, and this holds for as long as its mark does. */
    bool settled;
    uint64_t mark;
    struct activity activity;
    struct thread_syscall call;

    bool writing; /* it was last seen asleep in a write, after finishing `writes` others */
    uint64_t writes;

    struct run owed; /* the rounds that still lack a stack */
    struct stop *stop;
    uint64_t stop_generation; /* the address space's, when the stop was asked for */
    bool stopped_asleep;      /* the stop is just for its registers */
    size_t reach;             /* how much of its stack is copied */
    /* From the last stop in which it was waiting; they spare it another in the same place. */
    struct registers *waiting_registers;
    struct activity waiting_activity;
};

struct sampler {
    struct collector *collector;
    struct task_folder folder;
    bool has_syscall_file;
    enum task_file kernel_file;

    struct unwinder *unwinder;
    struct snapshot snapshot;
    struct backtrace backtrace;
    struct int_map kernel_stacks;

    int64_t now;           /* when the round began */
    unsigned vain_watches; /* this round: stops that were watched, and did not land */
    uint64_t stops;
    uint64_t refusals;   /* stops that the kernel did not allow */
    uint64_t left_short; /* sleepers whose stack is cut, since a stop would have shown */
};

void watched_thread_init(struct watched_thread *thread, pid_t tid, int64_t now);
/* Gives up on any stack that is still owed, and frees the rest. */
void watched_thread_close(struct sampler *sampler, struct watched_thread *thread);

/* Takes the thread's sample for this round, or asks for a stop that will give it. */
void sampler_visit(struct sampler *sampler, struct watched_thread *thread);

/* Makes the samples from the thread's stop, if it has one that is no longer pending. */
void sampler_harvest(struct sampler *sampler, struct watched_thread *thread);

/* Whether some of the thread's samples still lack a stack. */
bool sampler_owes(const struct watched_thread *thread);

/* Tries again for those stacks, unless a stop that will give them is under way. */
void sampler_look_again(struct sampler *sampler, struct watched_thread *thread);

/* Reads its name again: another thread can change that while it sleeps. */
void sampler_check_name(struct sampler *sampler, struct watched_thread *thread);

#endif
