#include "tui/terminal/input.h"

#include <curses.h>
#include <stddef.h>

#include "base/alloc.h"

enum {
    ESCAPE_WAIT_MS = 25
};

/* Terminals often send other sequences than their TERM promises, so the common ones are added. */
static const struct {
    int curses, key;
    const char *sequences[4];
} known[] = {
    {KEY_UP, INPUT_UP, {"\033[A", "\033OA"}},
    {KEY_DOWN, INPUT_DOWN, {"\033[B", "\033OB"}},
    {KEY_RIGHT, INPUT_RIGHT, {"\033[C", "\033OC"}},
    {KEY_LEFT, INPUT_LEFT, {"\033[D", "\033OD"}},
    {KEY_HOME, INPUT_HOME, {"\033[H", "\033OH", "\033[1~", "\033[7~"}},
    {KEY_END, INPUT_END, {"\033[F", "\033OF", "\033[4~", "\033[8~"}},
    {KEY_PPAGE, INPUT_PAGE_UP, {"\033[5~"}},
    {KEY_NPAGE, INPUT_PAGE_DOWN, {"\033[6~"}},
    {KEY_BTAB, INPUT_BACK_TAB, {"\033[Z"}},
    {KEY_F(1), INPUT_F1, {0}},
    {KEY_F(3), INPUT_F3, {0}},
    {KEY_F(10), INPUT_F10, {0}},
    {KEY_ENTER, INPUT_ENTER, {0}},
    {'\r', INPUT_ENTER, {0}},
    {KEY_BACKSPACE, INPUT_BACKSPACE, {0}},
    {'\b', INPUT_BACKSPACE, {0}},
};

void input_setup(void)
{
    noecho();
    set_escdelay(ESCAPE_WAIT_MS);
    /* Curses decodes only the mouse encoding that terminfo names, and reorders quick events. */
    keyok(KEY_MOUSE, FALSE);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        for (size_t j = 0; j < COUNT_OF(known[i].sequences) && known[i].sequences[j]; j++)
            if (key_defined(known[i].sequences[j]) == 0)
                define_key(known[i].sequences[j], known[i].curses);
}

static int next_key(int wait_ms)
{
    timeout(wait_ms);
    return getch();
}

static struct input mouse_event(int button, int column, int row, bool released)
{
    enum {
        MODIFIERS = 4 | 8 | 16,
        LEFT = 0,
        ANY_RELEASED = 3,
        MOVED = 32,
        WHEEL = 64
    };
    struct input input = {.row = row - 1, .column = column - 1};
    button &= ~MODIFIERS;
    if (button == LEFT)
        input.key = released ? INPUT_RELEASE : INPUT_PRESS;
    else if (button == ANY_RELEASED)
        input.key = INPUT_RELEASE;
    else if (button == MOVED)
        input.key = INPUT_DRAG;
    else if (button == WHEEL || button == WHEEL + 1)
        input.key = button == WHEEL ? INPUT_WHEEL_UP : INPUT_WHEEL_DOWN;
    return input;
}

/* Reads the rest of a sequence that began with ESC [, so that its bytes are not taken for keys. */
static struct input read_sequence(void)
{
    int numbers[3] = {0};
    int byte = next_key(ESCAPE_WAIT_MS);
    if (byte == 'M') {
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            numbers[i] = next_key(ESCAPE_WAIT_MS) - ' ';
        return mouse_event(numbers[0], numbers[1], numbers[2], false);
    }
    bool mouse = byte == '<';
    for (size_t at = 0; byte >= ' ' && byte < '@'; byte = next_key(ESCAPE_WAIT_MS)) {
        if (byte == ';')
            at++;
        else if (byte >= '0' && byte <= '9' && at < COUNT_OF(numbers) && numbers[at] < 10000)
            numbers[at] = numbers[at] * 10 + byte - '0';
    }
    if (mouse && (byte == 'M' || byte == 'm'))
        return mouse_event(numbers[0], numbers[1], numbers[2], byte == 'm');
    return (struct input){.key = INPUT_NONE};
}

bool input_read(struct input *input)
{
    int key = next_key(0);
    if (key == ERR)
        return false;
    *input = (struct input){.key = key < KEY_MIN ? key : INPUT_NONE};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].curses == key)
            input->key = known[i].key;
    if (key == INPUT_ESCAPE) {
        int next = next_key(0);
        if (next == '[')
            *input = read_sequence();
        else if (next != ERR)
            ungetch(next);
    }
    return true;
}
