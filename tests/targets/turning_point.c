/* turning_point MODE [ARGUMENT]: does one thing until SIGUSR1, and then another.
 *
 *     wake      a sleeper starts a thread, takes a new name, and sleeps elsewhere
 *     hurry     a sleeper begins to wake as often as it can
 *     exec FILE a sleeper becomes FILE in the mode "twice"
 *     twice     sleeps in one place, and after SIGUSR1 in another
 *     fiber     naps on a stack within the thread's own, and then sleeps on the thread's
 *     reload    naps in one.so, and then sleeps in two.so at the same address
 *     nap       naps
 *     rename    spins, and goes on under a new name
 *     bursts    works for half a millisecond in every fifty
 *     deep      works in short bursts on a large stack
 *     crowd     50 more threads sleep
 */
#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "target.h"

static volatile sig_atomic_t turned;
static const char *argument;

static void on_signal(int number)
{
    (void)number;
    turned = 1;
}

static void await_turn(void)
{
    sigset_t blocked, before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    while (!turned)
        sigsuspend(&before);
    sigprocmask(SIG_SETMASK, &before, NULL);
    turned = 0;
}

static FRAME void sleep_before(void)
{
    await_turn();
}

static FRAME void sleep_after(void)
{
    puts("turned");
    fflush(stdout);
    for (;;)
        pause();
}

static FRAME void nap_before(void)
{
    while (!turned)
        usleep(1000);
}

static FRAME void *sleep_as_thread(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* The waits of a process with one thread are looked at often, for its clients. */
static void start_companion(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    start_thread_named("companion", sleep_as_thread, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void wake(void)
{
    start_companion();
    sleep_before();
    start_thread_named("late", sleep_as_thread, NULL);
    prctl(PR_SET_NAME, "woken");
}

static void hurry(void)
{
    sleep_before();
    for (;;)
        usleep(1);
}

static void exec(void)
{
    sleep_before();
    execl(argument, argument, "twice", NULL);
    abort();
}

static void fiber(void)
{
    static ucontext_t outer, inner;
    /* The thread's own frames lie well beyond the fiber's. */
    char stack[32 << 10];
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack / 2};
    inner.uc_link = &outer;
    makecontext(&inner, nap_before, 0);
    swapcontext(&outer, &inner);
    sleep_after();
}

static void *call_library(const char *path, const char *name, void (*wait)(void))
{
    void *library = dlopen(path, RTLD_NOW);
    void (*entry)(void (*)(void)) = (void (*)(void (*)(void)))dlsym(library, name);
    entry(wait);
    return library;
}

static void reload(void)
{
    dlclose(call_library("./one.so", "via_one", nap_before));
    call_library("./two.so", "via_two", sleep_after);
}

static void rename_self(void)
{
    while (!turned)
        continue;
    prctl(PR_SET_NAME, "renamed");
    while (turned)
        continue;
}

static FRAME void burst(void)
{
    for (int64_t end = now_ns() + 500000; now_ns() < end;)
        continue;
}

static void bursts(void)
{
    start_companion();
    for (;; usleep(50000))
        burst();
}

static FRAME void burst_below(size_t bytes)
{
    volatile char filler[bytes];
    filler[0] = 0;
    burst();
    usleep(300 + (useconds_t)filler[0]);
}

static void deep(void)
{
    for (;;)
        burst_below(30 << 10);
}

static void crowd(void)
{
    for (int i = 0; i < 50; i++)
        start_thread_named("sleeper", sleep_as_thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"wake", wake},          {"hurry", hurry},  {"exec", exec},
                 {"twice", sleep_before}, {"fiber", fiber},  {"reload", reload},
                 {"rename", rename_self}, {"deep", deep},    {"crowd", crowd},
                 {"nap", nap_before},     {"bursts", bursts}};
    argument = argv[argc - 1];
    signal(SIGUSR1, on_signal);
    prctl(PR_SET_NAME, "main");
    announce_ready();
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
    sleep_after();
}
