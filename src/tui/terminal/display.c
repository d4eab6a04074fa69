#include "tui/terminal/display.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <term.h>
#include <unistd.h>

#include "tui/terminal/input.h"
#include "tui/terminal/signals.h"

/* Presses, drags and the wheel, in the encoding that has no limit on columns. */
#define MOUSE_ON "\033[?1000h\033[?1002h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1002l\033[?1000l"

struct display {
    struct tty *tty;
    SCREEN *screen;
    FILE *keys;
    FILE *staging; /* curses writes to this file in memory, where it cannot block */
    bool entered, has_mouse;
    attr_t attributes[STYLE_COUNT];
    short pairs[STYLE_COUNT];
};

enum {
    DEFAULT = -1
};

static const struct look {
    attr_t plain, colored; /* without colours, and with */
    short foreground;
} looks[STYLE_BOX_WARM] = {
    [STYLE_PLAIN] = {A_NORMAL, A_NORMAL, DEFAULT},
    [STYLE_DIM] = {A_DIM, A_DIM, DEFAULT},
    [STYLE_BOLD] = {A_BOLD, A_BOLD, DEFAULT},
    [STYLE_SELECTED] = {A_REVERSE, A_REVERSE, DEFAULT},
    [STYLE_TAB] = {A_REVERSE, A_REVERSE, COLOR_CYAN},
    [STYLE_KEY] = {A_BOLD, A_BOLD, COLOR_CYAN},
    [STYLE_NOTICE] = {A_NORMAL, A_NORMAL, COLOR_YELLOW},
    [STYLE_ERROR] = {A_BOLD, A_BOLD, COLOR_RED},
    [STYLE_MATCH] = {A_UNDERLINE | A_BOLD, A_REVERSE, COLOR_YELLOW},
    [STYLE_THREAD] = {A_BOLD, A_BOLD, COLOR_CYAN},
    [STYLE_BAR] = {A_NORMAL, A_NORMAL, COLOR_CYAN},
    [STYLE_RUNNING] = {A_NORMAL, A_NORMAL, COLOR_GREEN},
    [STYLE_RUNNABLE] = {A_NORMAL, A_NORMAL, COLOR_YELLOW},
    [STYLE_SLEEPING] = {A_NORMAL, A_NORMAL, COLOR_BLUE},
    [STYLE_DISK] = {A_NORMAL, A_NORMAL, COLOR_MAGENTA},
    [STYLE_STOPPED] = {A_NORMAL, A_NORMAL, COLOR_RED},
    [STYLE_BLOCKED] = {A_NORMAL, A_NORMAL, COLOR_RED},
    [STYLE_GREW] = {A_BOLD, A_BOLD, COLOR_RED},
    [STYLE_SHRANK] = {A_BOLD, A_BOLD, COLOR_BLUE},
};

/* In the order of the box styles. */
static const struct {
    short basic, shades[BOX_SHADES]; /* of 8 colours, and of 256 */
} backgrounds[] = {
    {COLOR_RED, {209, 215, 216}},     {COLOR_CYAN, {111, 117, 153}},
    {COLOR_MAGENTA, {141, 177, 183}}, {COLOR_YELLOW, {184, 226, 228}},
    {COLOR_WHITE, {248, 250, 252}},
};

static bool has_string(const char *capability)
{
    const char *value = tigetstr(capability);
    return value && (intptr_t)value != -1;
}

bool display_supported(void)
{
    int status = 0;
    if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
        return false;
    bool supported = has_string("cup") && has_string("clear");
    del_curterm(cur_term);
    return supported;
}

static void choose_styles(struct display *display, bool color)
{
    color = color && has_colors() && start_color() == OK && use_default_colors() == OK &&
            COLOR_PAIRS > STYLE_COUNT;
    for (short style = 0; style < (short)STYLE_BOX_WARM; style++) {
        const struct look *look = &looks[style];
        display->attributes[style] = color ? look->colored : look->plain;
        if (color && look->foreground != DEFAULT &&
            init_pair(style, look->foreground, DEFAULT) == OK)
            display->pairs[style] = style;
    }
    for (short style = STYLE_BOX_WARM; color && style < STYLE_COUNT; style++) {
        int box = style - STYLE_BOX_WARM;
        if (COLORS >= 256)
            init_pair(style, 16, backgrounds[box / BOX_SHADES].shades[box % BOX_SHADES]);
        else
            init_pair(style, COLOR_BLACK, backgrounds[box / BOX_SHADES].basic);
        display->pairs[style] = style;
    }
}

/* Moves what curses has written to the tty's backlog. */
static void queue_output(struct display *display)
{
    int fd = fileno(display->staging);
    fflush(display->staging);
    lseek(fd, 0, SEEK_SET);
    buffer_read_fd(&display->tty->backlog, fd);
    if (ftruncate(fd, 0) == 0)
        lseek(fd, 0, SEEK_SET);
}

static void queue_reset(struct display *display)
{
    if (display->has_mouse)
        buffer_append_text(&display->tty->backlog, MOUSE_OFF);
    endwin();
    queue_output(display);
}

/* Saves what endwin() sends, since a signal handler cannot call curses. */
static void record_reset_sequence(struct display *display)
{
    struct tty *tty = display->tty;
    keypad(stdscr, TRUE);
    curs_set(0);
    refresh();
    queue_output(display);
    buffer_truncate(&tty->backlog, 0);
    queue_reset(display);
    snprintf(tty->reset_sequence, sizeof tty->reset_sequence, "%s", buffer_text(&tty->backlog));
    buffer_truncate(&tty->backlog, 0);
}

static FILE *stream_of(int fd, const char *mode)
{
    FILE *stream = fd >= 0 ? fdopen(fd, mode) : NULL;
    if (!stream && fd >= 0)
        close(fd);
    return stream;
}

struct display *display_open(struct tty *tty, bool color, struct error *error)
{
    struct display *display = must_calloc(1, sizeof *display);
    display->tty = tty;
    display->keys = stream_of(fcntl(tty->fd, F_DUPFD_CLOEXEC, 0), "r");
    display->staging = stream_of(memfd_create("screen", MFD_CLOEXEC), "w");
    if (!display->keys || !display->staging)
        error_errno(error, "cannot start the viewer");
    else if (!(display->screen = newterm(NULL, display->staging, display->keys)))
        error_set(error, "cannot start the viewer: curses does not know this TERM");
    if (!display->screen) {
        display_close(display);
        return NULL;
    }
    display->has_mouse = has_string("kmous");
    leaveok(stdscr, TRUE);
    typeahead(-1);
    choose_styles(display, color);
    input_setup();
    record_reset_sequence(display);
    return display;
}

void display_close(struct display *display)
{
    display_leave(display);
    if (display->screen)
        delscreen(display->screen);
    if (display->keys)
        fclose(display->keys);
    if (display->staging)
        fclose(display->staging);
    free(display);
}

void display_enter(struct display *display)
{
    if (display->entered)
        return;
    display->entered = true;
    tty_enter(display->tty);
    signals_guard(display->tty);
    erase();
    refresh();
    keypad(stdscr, TRUE);
    queue_output(display);
    if (display->has_mouse)
        buffer_append_text(&display->tty->backlog, MOUSE_ON);
}

void display_leave(struct display *display)
{
    if (!display->entered)
        return;
    display->entered = false;
    queue_reset(display);
    signals_guard(NULL);
    tty_leave(display->tty);
}

static void show_cell(const struct display *display, const struct cell *cell, int row, int column)
{
    wchar_t text[] = {(wchar_t)cell->character, (wchar_t)cell->accent, 0};
    cchar_t shown;
    setcchar(&shown, text, display->attributes[cell->style], display->pairs[cell->style], NULL);
    mvadd_wch(row, column, &shown);
}

void display_show(struct display *display, const struct canvas *canvas, bool all)
{
    if (is_term_resized(canvas->height, canvas->width)) {
        resize_term(canvas->height, canvas->width);
        all = true;
    }
    erase();
    for (int row = 0; row < canvas->height; row++) {
        for (int column = 0; column < canvas->width; column++) {
            const struct cell *cell = canvas_cell(canvas, row, column);
            if (cell->character && (cell->character != ' ' || cell->style != STYLE_PLAIN))
                show_cell(display, cell, row, column);
        }
    }
    if (all)
        clearok(curscr, TRUE);
    refresh();
    queue_output(display);
}
