/* A small program to profile: one thread computes, three take turns at a mutex, and one sleeps.
 * It prints a line once they all run, and ends when its standard input does. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Keeps a function, and its callers, on the stack in an optimised build. */
#define VISIBLE __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")

static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile uint64_t checksum;

static VISIBLE void hash_block(void)
{
    for (uint64_t i = 0; i < 100000; i++)
        checksum = checksum * 31 + i;
}

static VISIBLE void flush_journal(void)
{
    usleep(5000);
    NO_TAIL_CALL();
}

static VISIBLE void commit_transaction(void)
{
    pthread_mutex_lock(&journal_lock);
    flush_journal();
    pthread_mutex_unlock(&journal_lock);
    NO_TAIL_CALL();
}

static VISIBLE void wait_for_request(void)
{
    usleep(500);
    NO_TAIL_CALL();
}

static VISIBLE void wait_for_next_sweep(void)
{
    sleep(60);
    NO_TAIL_CALL();
}

static _Noreturn void *hasher(void *unused)
{
    (void)unused;
    for (;;)
        hash_block();
}

static _Noreturn void *writer(void *unused)
{
    (void)unused;
    for (;;) {
        wait_for_request();
        commit_transaction();
    }
}

static _Noreturn void *janitor(void *unused)
{
    (void)unused;
    for (;;)
        wait_for_next_sweep();
}

static void start_thread(const char *name, void *(*run)(void *))
{
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, NULL);
    if (error) {
        fprintf(stderr, "workers: cannot start a thread: %s\n", strerror(error));
        exit(EXIT_FAILURE);
    }
    pthread_setname_np(thread, name);
}

int main(void)
{
    /* Under Yama only ancestors may attach, unless invited. This invites the shell that started
     * us, and so its other descendants. It fails harmlessly where there is no Yama. */
    prctl(PR_SET_PTRACER, (unsigned long)getppid(), 0, 0, 0);

    start_thread("hasher", hasher);
    start_thread("writer-1", writer);
    start_thread("writer-2", writer);
    start_thread("writer-3", writer);
    start_thread("janitor", janitor);
    puts("ready");
    fflush(stdout);

    while (getchar() != EOF)
        continue;
    return EXIT_SUCCESS;
}
