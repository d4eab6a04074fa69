/* The event loop. */
#include "tui/tui.h"

#include <langinfo.h>
#include <locale.h>
#include <malloc.h>
#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "tui/dispatch.h"
#include "tui/panes/panes.h"
#include "tui/terminal/display.h"
#include "tui/terminal/signals.h"

#define TICK (250 * MILLISECOND)
/* Keys that are waiting are all handled before the next redraw, but for no longer than this. */
#define LONGEST_BURST (100 * MILLISECOND)

struct loop {
    struct viewer viewer;
    struct canvas canvas;
    struct tty tty;
    struct display *display;
    int signal_fd;
    int64_t next_refresh;
    bool stale;     /* the screen does not show the state */
    bool more_keys; /* curses may hold keys that poll() cannot see */
};

bool tui_usable(void)
{
    struct tty tty;
    if (!tty_open(&tty))
        return false;
    bool usable = tty_is_foreground(&tty) && display_supported();
    tty_close(&tty);
    return usable;
}

static void suspend(struct loop *loop)
{
    const struct tui_setup *setup = loop->viewer.setup;
    display_leave(loop->display);
    if (setup->before_suspend)
        setup->before_suspend(setup->context);
    signals_stop_process();
    if (setup->after_suspend)
        setup->after_suspend(setup->context);
}

static void handle_signals(struct loop *loop)
{
    unsigned events = signals_take();
    if (events & SIGNAL_QUIT)
        loop->viewer.quit = true;
    else if (events & SIGNAL_SUSPEND)
        suspend(loop);
    if (events)
        loop->stale = loop->viewer.repaint = true;
}

static void handle_keys(struct loop *loop)
{
    int64_t deadline = clock_now() + LONGEST_BURST;
    struct input input;
    while (!loop->viewer.quit && (loop->more_keys = input_read(&input))) {
        const struct cell *cell = canvas_cell(&loop->canvas, input.row, input.column);
        if (input.key == INPUT_PRESS && cell && cell->key)
            input.key = cell->key;
        dispatch_input(&loop->viewer, input);
        loop->stale = true;
        if (clock_now() > deadline)
            break;
    }
}

static void show(struct loop *loop)
{
    display_enter(loop->display);
    /* Draw nothing new until the terminal has taken the last screen. */
    if (!tty_flush(&loop->tty) || !loop->stale)
        return;
    int height, width;
    tty_size(&loop->tty, &height, &width);
    viewer_resize(&loop->viewer, height, width);
    screen_draw(&loop->viewer, &loop->canvas);
    display_show(loop->display, &loop->canvas, loop->viewer.repaint);
    loop->stale = loop->viewer.repaint = false;
    tty_flush(&loop->tty);
}

/* Returns whether there are keys to read. */
static bool wait_for_events(struct loop *loop, bool foreground)
{
    struct pollfd fds[] = {{.fd = loop->tty.fd}, {.fd = loop->signal_fd, .events = POLLIN}};
    int wait_ms = loop->viewer.recording || !foreground ? (int)(TICK / MILLISECOND) / 2 : -1;
    if (foreground) {
        bool backlog = loop->tty.backlog.length > 0;
        fds[0].events = backlog ? POLLIN | POLLOUT : POLLIN;
        if (loop->more_keys || (!backlog && viewer_work_ahead(&loop->viewer)))
            wait_ms = 0;
    }
    poll(fds, COUNT_OF(fds), wait_ms);
    if (fds[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        loop->tty.gone = true;
    return foreground && !loop->tty.gone && (loop->more_keys || fds[0].revents & POLLIN);
}

static void run_loop(struct loop *loop)
{
    while (!loop->viewer.quit && !loop->tty.gone) {
        int64_t start = clock_now();
        bool refreshes = loop->viewer.recording && start >= loop->next_refresh;
        if (refreshes)
            loop->stale |= viewer_refresh(&loop->viewer);
        if (loop->viewer.quit)
            break;
        bool foreground = tty_is_foreground(&loop->tty);
        if (foreground)
            show(loop);
        else
            loop->stale = true;
        /* Snapshots that take long to analyse and draw are taken less often, which leaves most of
         * the time to keys and target. */
        if (refreshes)
            loop->next_refresh = start + TICK + 5 * (clock_now() - start);
        if (wait_for_events(loop, foreground))
            handle_keys(loop);
        handle_signals(loop);
    }
}

static bool run_on_tty(struct loop *loop, struct error *error)
{
    /* Before curses starts, which would otherwise install handlers of its own. */
    loop->signal_fd = signals_begin();
    if (loop->signal_fd < 0)
        return error_errno(error, "cannot start the viewer");
    loop->display = display_open(&loop->tty, loop->viewer.setup->color, error);
    bool started = loop->display != NULL;
    if (started) {
        run_loop(loop);
        display_close(loop->display);
    }
    signals_end();
    return started;
}

/* A change of view frees large tables and allocates them again. If malloc returned the memory to
 * the kernel, the page faults would double the time that it takes. */
static void keep_freed_memory(void)
{
#ifdef M_TRIM_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
#endif
}

bool tui_run(const struct tui_setup *setup, struct error *error)
{
    keep_freed_memory();
    struct loop loop = {.stale = true};
    if (strcmp(setlocale(LC_CTYPE, NULL), "C") == 0)
        text_use_locale();
    loop.canvas.unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    if (!tty_open(&loop.tty))
        return error_set(error, "cannot start the viewer: there is no terminal");
    bool ran = viewer_open(&loop.viewer, setup, all_panes, error);
    if (ran) {
        ran = run_on_tty(&loop, error);
        viewer_close(&loop.viewer);
    }
    canvas_free(&loop.canvas);
    tty_close(&loop.tty);
    return ran;
}
