/* Usage: time_keys WALLPROF FILE [KEYS...]
 *
 * Runs the viewer on a terminal of 160 by 50, and prints the milliseconds until its first screen,
 * then for each argument those from typing it to the end of a full repaint. */
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PAUSE_MS = 300, /* between keys, as with a quick reader */
    PATIENCE_MS = 60000,
};

static double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* A repaint clears the screen, and its last line ends in the hint for quitting. */
static void await_repaint(int terminal)
{
    static char seen[1 << 20];
    size_t length = 0;
    for (const char *cleared = NULL; !cleared || !strstr(cleared, " quit");) {
        struct pollfd ready = {.fd = terminal, .events = POLLIN};
        ssize_t count = poll(&ready, 1, PATIENCE_MS) == 1
                            ? read(terminal, seen + length, sizeof seen - 1 - length)
                            : -1;
        if (count <= 0) {
            fprintf(stderr, "time_keys: the viewer did not draw a screen\n");
            exit(1);
        }
        length += (size_t)count;
        seen[length] = '\0';
        cleared = strstr(seen, "\033[2J");
    }
}

static void rest(int terminal)
{
    char bytes[4096];
    while (poll(&(struct pollfd){.fd = terminal, .events = POLLIN}, 1, PAUSE_MS) == 1 &&
           read(terminal, bytes, sizeof bytes) > 0)
        continue;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    int terminal;
    double start = now_ms();
    pid_t viewer = forkpty(&terminal, NULL, NULL, &(struct winsize){.ws_row = 50, .ws_col = 160});
    if (viewer < 0)
        return 1;
    if (viewer == 0) {
        setenv("TERM", "xterm-256color", 1);
        execl(argv[1], argv[1], "-i", argv[2], (char *)NULL);
        _exit(127);
    }
    await_repaint(terminal);
    printf("%.1f\tfirst screen\n", now_ms() - start);
    for (int i = 3; i < argc; i++) {
        rest(terminal);
        start = now_ms();
        dprintf(terminal, "%s\f", argv[i]);
        await_repaint(terminal);
        printf("%.1f\t%.*s\n", now_ms() - start, (int)strcspn(argv[i], "\n"), argv[i]);
    }
    kill(viewer, SIGTERM);
    rest(terminal);
    return waitpid(viewer, NULL, 0) == viewer ? 0 : 1;
}
