#include "tui/model/prompt.h"

#include <stdlib.h>

#include "tui/terminal/input.h"

void prompt_open(struct prompt *prompt, struct question question, const char *text)
{
    prompt->question = question;
    prompt->open = true;
    buffer_truncate(&prompt->text, 0);
    buffer_append_text(&prompt->text, text ? text : "");
}

static void erase_character(struct buffer *text)
{
    size_t length = text->length;
    while (length && (text->data[--length] & 0xc0) == 0x80)
        continue;
    buffer_truncate(text, length);
}

static void erase_word(struct buffer *text)
{
    do
        erase_character(text);
    while (text->length && text->data[text->length - 1] != ' ' &&
           text->data[text->length - 1] != ',');
}

void prompt_input(struct prompt *prompt, struct viewer *viewer, int key)
{
    bool is_character = key >= ' ' && key <= 0xff && key != INPUT_BACKSPACE;
    if (is_character)
        buffer_append_char(&prompt->text, (char)key);
    if (key == INPUT_ENTER || (is_character && prompt->question.one_key)) {
        char *text = buffer_take(&prompt->text);
        prompt->open = false;
        prompt->question.answer(viewer, *text ? text : NULL);
        free(text);
    } else if (key == INPUT_ESCAPE || key == CONTROL('G')) {
        prompt->open = false;
    } else if (key == INPUT_BACKSPACE) {
        erase_character(&prompt->text);
    } else if (key == CONTROL('W')) {
        erase_word(&prompt->text);
    } else if (key == CONTROL('U')) {
        buffer_truncate(&prompt->text, 0);
    }
}
