#include "format/json/nested.h"

#include "format/json/emit.h"

static void begin_value(struct nested_writer *writer, const char *key)
{
    if (writer->after_value)
        fputc(',', writer->out);
    if (key)
        fprintf(writer->out, "\"%s\":", key);
    writer->after_value = true;
}

void nested_open(struct nested_writer *writer, const char *key, char bracket)
{
    bool starts_line = !key && writer->after_value;
    begin_value(writer, key);
    fprintf(writer->out, "%s%c", starts_line ? "\n" : "", bracket);
    writer->after_value = false;
}

void nested_close(struct nested_writer *writer, char bracket)
{
    fputc(bracket, writer->out);
    writer->after_value = true;
}

void nested_number(struct nested_writer *writer, const char *key, double number)
{
    begin_value(writer, key);
    emit_number(writer->out, number);
}

void nested_bool(struct nested_writer *writer, const char *key, bool value)
{
    begin_value(writer, key);
    fputs(value ? "true" : "false", writer->out);
}

void nested_text(struct nested_writer *writer, const char *key, const char *text)
{
    begin_value(writer, key);
    emit_printable(writer->out, text);
}

void nested_known_number(struct nested_writer *writer, const char *key, double number)
{
    if (number != 0)
        nested_number(writer, key, number);
}

void nested_known_text(struct nested_writer *writer, const char *key, const char *text)
{
    if (*text)
        nested_text(writer, key, text);
}
