/* The grammar of one line. It is wider than gdb's manual, as gdb's output is: a key is optional
 * before any value, in a tuple as in a list. */
#include "mi/record.h"

#include "mi/private/layout.h"

#include <stdlib.h>
#include <string.h>

enum {
    END_OF_LINE = -1
};

/* Decoded text never outgrows its line: each terminator stands for a delimiter that is dropped. */
struct scanner {
    const char *at;
    const char *end;
    char *free_text;
    struct mi_value *free_value;
};

/* A tuple or list whose end has not been read yet. */
struct open_value {
    struct mi_value *parent;
    struct mi_value *last_child;
    int closer;
};

static int peek(const struct scanner *scanner)
{
    return scanner->at < scanner->end ? (unsigned char)*scanner->at : END_OF_LINE;
}

static bool accept_byte(struct scanner *scanner, int byte)
{
    if (peek(scanner) != byte)
        return false;
    scanner->at += byte != END_OF_LINE;
    return true;
}

static bool is_digit(int byte, int base)
{
    return byte >= '0' && byte < '0' + base;
}

static bool is_word_byte(int byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || is_digit(byte, 10) ||
           byte == '-' || byte == '_' || byte == '.';
}

/* Reads a key or a class. NULL if there is none. */
static const char *scan_word(struct scanner *scanner)
{
    char *word = scanner->free_text;
    size_t length = 0;
    while (is_word_byte(peek(scanner)))
        word[length++] = *scanner->at++;
    if (length == 0)
        return NULL;
    word[length] = '\0';
    scanner->free_text += length + 1;
    return word;
}

/* Reads what follows a backslash, which must not be the end of the line. */
static char scan_escape(struct scanner *scanner)
{
    if (is_digit(peek(scanner), 8)) {
        int code = 0;
        for (int i = 0; i < 3 && is_digit(peek(scanner), 8); i++)
            code = code * 8 + (*scanner->at++ - '0');
        return (char)code;
    }
    static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
    char letter = *scanner->at++;
    const char *known = memchr(letters, letter, sizeof letters - 1);
    return (char)(known ? meanings[known - letters] : letter);
}

/* Reads a quoted string. NULL if there is none, or it has no end. */
static const char *scan_string(struct scanner *scanner, size_t *length)
{
    if (!accept_byte(scanner, '"'))
        return NULL;
    char *text = scanner->free_text, *out = text;
    while (scanner->at < scanner->end) {
        char byte = *scanner->at++;
        if (byte == '"') {
            *out = '\0';
            *length = (size_t)(out - text);
            scanner->free_text = out + 1;
            return text;
        }
        if (byte == '\\' && scanner->at < scanner->end)
            byte = scan_escape(scanner);
        *out++ = byte;
    }
    return NULL;
}

/* Reads an optional key, then a string or the opening bracket of a tuple or list. */
static struct mi_value *scan_child(struct scanner *scanner, struct open_value *open)
{
    struct mi_value value = {.key = scan_word(scanner)};
    if (value.key && !accept_byte(scanner, '='))
        return NULL;
    if (accept_byte(scanner, '{'))
        value.kind = MI_TUPLE;
    else if (accept_byte(scanner, '['))
        value.kind = MI_LIST;
    else if ((value.text = scan_string(scanner, &value.size)))
        value.kind = MI_STRING;
    else
        return NULL;

    struct mi_value *child = scanner->free_value++;
    *child = value;
    if (open->last_child)
        open->last_child->next = child;
    open->last_child = child;
    open->parent->size++;
    return child;
}

/* Reads the rest of the line, ",a=1,b=2", as a tuple. */
static const struct mi_value *scan_results(struct scanner *scanner)
{
    struct mi_value *root = scanner->free_value++;
    *root = (struct mi_value){.kind = MI_TUPLE};
    struct open_value stack[MI_MAX_DEPTH + 1];
    stack[0] = (struct open_value){root, NULL, END_OF_LINE};

    for (int depth = 0; depth >= 0;) {
        struct open_value *open = &stack[depth];
        if (accept_byte(scanner, open->closer)) {
            depth--;
            continue;
        }
        bool needs_comma = depth == 0 || open->last_child;
        if (needs_comma && !accept_byte(scanner, ','))
            return NULL;
        struct mi_value *child = scan_child(scanner, open);
        if (!child)
            return NULL;
        if (child->kind == MI_STRING)
            continue;
        if (depth == MI_MAX_DEPTH)
            return NULL;
        stack[++depth] = (struct open_value){child, NULL, child->kind == MI_TUPLE ? '}' : ']'};
    }
    return root;
}

static bool scan_token(struct scanner *scanner, mi_token *token)
{
    while (is_digit(peek(scanner), 10))
        if (__builtin_mul_overflow(*token, 10, token) ||
            __builtin_add_overflow(*token, *scanner->at++ - '0', token))
            return false;
    return true;
}

static enum mi_record_kind scan_kind(struct scanner *scanner)
{
    static const char marks[] = {
        [MI_RECORD_RESULT] = '^', [MI_RECORD_EXEC] = '*',    [MI_RECORD_STATUS] = '+',
        [MI_RECORD_NOTIFY] = '=', [MI_RECORD_CONSOLE] = '~', [MI_RECORD_TARGET] = '@',
        [MI_RECORD_LOG] = '&',
    };
    for (size_t kind = 0; kind < sizeof marks; kind++)
        if (accept_byte(scanner, marks[kind]))
            return (enum mi_record_kind)kind;
    return MI_RECORD_OTHER;
}

static bool scan_prompt(struct scanner *scanner)
{
    for (const char *expected = "(gdb)"; *expected; expected++)
        if (!accept_byte(scanner, *expected))
            return false;
    accept_byte(scanner, ' ');
    return peek(scanner) == END_OF_LINE;
}

static bool scan_record(struct scanner *scanner, struct mi_record *record)
{
    if (peek(scanner) == '(') {
        record->kind = MI_RECORD_PROMPT;
        return scan_prompt(scanner);
    }
    if (!scan_token(scanner, &record->token))
        return false;
    record->kind = scan_kind(scanner);
    switch (record->kind) {
    case MI_RECORD_OTHER:
        return false;
    case MI_RECORD_CONSOLE:
    case MI_RECORD_TARGET:
    case MI_RECORD_LOG:
        record->text = scan_string(scanner, &record->text_length);
        return record->text && peek(scanner) == END_OF_LINE;
    default:
        record->name = scan_word(scanner);
        record->results = record->name ? scan_results(scanner) : NULL;
        return record->results != NULL;
    }
}

/* Every value but the root follows a comma or an opening bracket. */
static size_t most_values(const char *line, size_t length)
{
    size_t count = 1;
    for (size_t i = 0; i < length; i++)
        count += (size_t)((line[i] == ',') | (line[i] == '{') | (line[i] == '['));
    return count;
}

/* Makes an empty record, and points the scanner at the room behind it. */
static struct mi_record *allocate(size_t values, size_t length, struct scanner *scanner)
{
    struct block {
        struct mi_record record;
        struct mi_value values[];
    };
    if (length > SIZE_MAX / 2 / sizeof(struct mi_value))
        return NULL;
    struct block *block = malloc(sizeof *block + values * sizeof(struct mi_value) + length + 1);
    if (!block)
        return NULL;
    block->record = (struct mi_record){.kind = MI_RECORD_OTHER, .name = "", .text = ""};
    scanner->free_value = block->values;
    scanner->free_text = (char *)(block->values + values);
    return &block->record;
}

struct mi_record *mi_record_other(const char *line, size_t length)
{
    struct scanner scanner;
    struct mi_record *record = allocate(0, length, &scanner);
    if (!record)
        return NULL;
    memcpy(scanner.free_text, line, length);
    scanner.free_text[length] = '\0';
    record->text = scanner.free_text;
    record->text_length = length;
    return record;
}

struct mi_record *mi_record_parse(const char *line, size_t length)
{
    struct scanner scanner = {.at = line, .end = line + length};
    struct mi_record *record = allocate(most_values(line, length), length, &scanner);
    if (!record || scan_record(&scanner, record))
        return record;
    free(record);
    return mi_record_other(line, length);
}

void mi_record_free(struct mi_record *record)
{
    free(record);
}

bool mi_record_is(const struct mi_record *record, enum mi_record_kind kind, const char *name)
{
    return record && record->kind == kind && strcmp(record->name, name) == 0;
}
