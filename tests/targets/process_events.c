/* process_events ACTION...: a thread for each of churn, fork, system and dlopen, over and over. It
 * aborts, or says so, if one of them goes wrong, and appends a dot to the file "alive" whenever all
 * have moved on. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>

#include "target.h"

static void *live_briefly(void *unused)
{
    usleep(2000);
    return unused;
}

FRAME static void churn(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        threads[i] = start_thread_named("short-lived", live_briefly, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

FRAME static void fork_child(void)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        _exit(7);
    if (waitpid(child, &status, 0) != child)
        abort();
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGTRAP)
        dprintf(STDOUT_FILENO, "a child died of SIGTRAP\n");
    else if (!WIFEXITED(status) || WEXITSTATUS(status) != 7)
        abort();
}

FRAME static void run_shell(void)
{
    // NOLINTNEXTLINE(cert-env33-c): system() is the action under test
    if (system("exit 0") != 0)
        abort();
}

FRAME static void load_library(void)
{
    void *library = dlopen("libm.so.6", RTLD_NOW);
    usleep(3000);
    if (!library || dlclose(library) != 0)
        abort();
}

static struct action {
    const char *name;
    void (*step)(void);
    atomic_long steps;
    int wanted;
} actions[] = {{.name = "churn", .step = churn},
               {.name = "fork", .step = fork_child},
               {.name = "system", .step = run_shell},
               {.name = "dlopen", .step = load_library}};

enum {
    ACTIONS = sizeof actions / sizeof actions[0]
};

static void *repeat(void *argument)
{
    for (struct action *action = argument;; action->steps++) {
        action->step();
        usleep(2000);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        for (struct action *action = actions; action < actions + ACTIONS; action++)
            if (strcmp(argv[i], action->name) == 0 && !action->wanted++)
                start_thread_named(action->name, repeat, action);
    int alive = open("alive", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    announce_ready();
    do {
        for (struct action *action = actions; action < actions + ACTIONS; action++)
            for (long seen = action->steps; action->wanted && action->steps == seen;)
                usleep(10000);
    } while (write(alive, ".", 1) == 1);
    return 1;
}
