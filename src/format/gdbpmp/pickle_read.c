#include "format/gdbpmp/pickle.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_STACK = 20 * LIMIT_DEPTH,
    MAX_MEMO = 5 * LIMIT_NODES,
    MAX_CLASS_NAME = 200,
    MAX_CHECKED_TEXTS = 64,
    MEMO_KIND_BITS = 4,
};

struct unpickler {
    struct byte_stream *input;
    struct bytes window; /* the last peek, of which `used` bytes are taken */
    size_t used;
    uint64_t offset; /* of the window in the file */
    struct objects *objects;
    struct error *error;

    struct value *stack;
    size_t depth, stack_capacity;
    /* Python memoizes three values a function, so an entry is packed: a kind, and above it the id
     * of a text or the index of a tuple. A kind of VALUE_MARK means unset. */
    uint32_t *memo;
    size_t memo_count, memo_capacity;
    struct value *tuples;
    size_t tuple_count, tuple_capacity;
};

static bool damaged(const struct unpickler *in, const char *detail)
{
    return error_set(in->error, "the pickle is damaged near byte %" PRIu64 ": %s",
                     in->offset + in->used, detail);
}

/* Returns the next `count` bytes, valid until the next call, or NULL. */
static inline const unsigned char *take(struct unpickler *in, size_t count)
{
    if (in->window.length - in->used < count) {
        byte_stream_skip(in->input, in->used);
        in->offset += in->used;
        in->used = 0;
        if (!byte_stream_peek(in->input, count, &in->window, in->error))
            return NULL;
        if (in->window.length < count) {
            error_set(in->error, "the pickle is cut short");
            return NULL;
        }
    }
    in->used += count;
    return (const unsigned char *)in->window.data + in->used - count;
}

static inline bool take_unsigned(struct unpickler *in, size_t size, uint64_t *number)
{
    const unsigned char *bytes = take(in, size);
    *number = 0;
    while (bytes && size)
        *number = *number << 8 | bytes[--size];
    return bytes != NULL;
}

static bool grow_stack(struct unpickler *in)
{
    if (in->depth >= MAX_STACK)
        return limit_exceeded(in->error, LIMIT_DEPTH, "frames in a stack");
    in->stack = array_reserve(in->stack, &in->stack_capacity, in->depth + 1, sizeof *in->stack);
    return true;
}

/* Values are built in place: copying one that was just put together stalls the processor. */
static inline bool push_simple(struct unpickler *in, enum value_kind kind, int64_t integer,
                               string_id text)
{
    if ((in->depth == in->stack_capacity || in->depth == MAX_STACK) && !grow_stack(in))
        return false;
    in->stack[in->depth++] = (struct value){.kind = kind, .integer = integer, .text = text};
    return true;
}

static inline bool push_kind(struct unpickler *in, enum value_kind kind)
{
    return push_simple(in, kind, 0, 0);
}

static bool push(struct unpickler *in, struct value value)
{
    if (!push_kind(in, value.kind))
        return false;
    in->stack[in->depth - 1] = value;
    return true;
}

/* The first of the top `count` values, or NULL. */
static struct value *top(struct unpickler *in, size_t count)
{
    if (in->depth >= count)
        return &in->stack[in->depth - count];
    damaged(in, "an opcode lacks its operands");
    return NULL;
}

/* Removes the last mark, and tells how many values lie above it. */
static bool pop_mark(struct unpickler *in, size_t *count)
{
    size_t above = in->depth;
    while (above && in->stack[above - 1].kind != VALUE_MARK)
        above--;
    *count = in->depth - above;
    if (!above)
        return damaged(in, "a mark is missing");
    memmove(&in->stack[above - 1], &in->stack[above], *count * sizeof *in->stack);
    in->depth--;
    return true;
}

static inline bool push_integer(struct unpickler *in, size_t size, bool is_signed)
{
    uint64_t bits;
    if (size > sizeof bits)
        return take(in, size) && push_kind(in, VALUE_OTHER);
    if (!take_unsigned(in, size, &bits))
        return false;
    if (is_signed && size && size < sizeof bits && bits >> (8 * size - 1))
        bits |= UINT64_MAX << 8 * size;
    return push_simple(in, VALUE_INTEGER, (int64_t)bits, 0);
}

static bool push_text(struct unpickler *in, size_t length_size)
{
    uint64_t length;
    if (!take_unsigned(in, length_size, &length))
        return false;
    /* Our own pickle has a control byte as four. */
    bool checks_only = in->objects->checks_only;
    if (length > (checks_only ? 4 : 1) * (uint64_t)LIMIT_NAME_BYTES)
        return limit_exceeded(in->error, LIMIT_NAME_BYTES, "bytes in a name");
    const char *bytes = (const char *)take(in, length);
    if (!bytes)
        return false;
    if (memchr(bytes, '\0', length))
        return damaged(in, "a name holds a NUL byte");
    struct profile *profile = in->objects->profile;
    /* A check needs only the names of the attributes, which are short and come early. */
    if (checks_only && (length > MAX_CLASS_NAME || profile->strings.count > MAX_CHECKED_TEXTS))
        return push_kind(in, VALUE_TEXT);
    string_id text = strings_intern(&profile->strings, bytes, length);
    bool maybe_new = text + 1 == profile->strings.count;
    return (!maybe_new || limit_check(&in->objects->usage, profile, in->error)) &&
           push_simple(in, VALUE_TEXT, 0, text);
}

static int32_t as_pid(const struct value *value)
{
    bool fits = value->kind == VALUE_INTEGER && value->integer > 0 && value->integer <= INT32_MAX;
    return fits ? (int32_t)value->integer : 0;
}

static bool make_tuple(struct unpickler *in, size_t count)
{
    const struct value *items = top(in, count);
    if (!items)
        return false;
    in->depth -= count;
    return push(in, (struct value){.kind = VALUE_TUPLE,
                                   .integer = (int64_t)count,
                                   .pid = count > 0 ? as_pid(&items[0]) : 0,
                                   .tid = count > 1 ? as_pid(&items[1]) : 0});
}

static bool push_class(struct unpickler *in, const char *module, const char *name)
{
    if (strcmp(module, "gdbtypes") == 0 && strcmp(name, "GDBThread") == 0)
        return push_kind(in, VALUE_THREAD_CLASS);
    if (strcmp(module, "gdbtypes") == 0 && strcmp(name, "GDBFunction") == 0)
        return push_kind(in, VALUE_FUNCTION_CLASS);
    return error_set(in->error,
                     "it is a Python pickle, but not gdbpmp's: it refers to %.80s.%.80s, which "
                     "wallprof does not run",
                     module, name);
}

static bool take_line(struct unpickler *in, char line[MAX_CLASS_NAME])
{
    for (size_t i = 0; i < MAX_CLASS_NAME; i++) {
        const unsigned char *byte = take(in, 1);
        if (!byte)
            return false;
        line[i] = (char)(*byte == '\n' ? 0 : *byte);
        if (*byte == '\n')
            return true;
    }
    return damaged(in, "the name of a class has no end");
}

static bool class_from_stack(struct unpickler *in)
{
    const struct value *names = top(in, 2);
    if (!names)
        return false;
    if (names[0].kind != VALUE_TEXT || names[1].kind != VALUE_TEXT)
        return damaged(in, "a class has no name");
    in->depth -= 2;
    const struct profile *profile = in->objects->profile;
    return push_class(in, profile_text(profile, names[0].text),
                      profile_text(profile, names[1].text));
}

/* The top `count` values are a class and, for NEWOBJ, its empty tuple of arguments. */
static bool instantiate(struct unpickler *in, size_t count)
{
    const struct value *class = top(in, count);
    if (!class)
        return false;
    bool bare = count == 1 || (count == 2 && class[1].kind == VALUE_TUPLE && !class[1].integer);
    if (!bare || (class->kind != VALUE_THREAD_CLASS && class->kind != VALUE_FUNCTION_CLASS))
        return damaged(in, "an object is neither a thread nor a function");
    in->depth -= count;
    return push_kind(in, class->kind == VALUE_THREAD_CLASS ? VALUE_NEW_THREAD : VALUE_NEW_FUNCTION);
}

/* Moves the top `count` values into the list, dict or instance below them. */
static bool fill(struct unpickler *in, enum opcode how, size_t count)
{
    struct value *target = top(in, count + 1);
    if (!target)
        return false;
    in->depth -= count;
    if (how == OP_BUILD)
        return objects_build(in->objects, target, target + 1, in->error);
    if (how == OP_SETITEM && count % 2)
        return damaged(in, "a key has no value");
    bool ok = true;
    for (size_t i = 1; ok && i <= count; i += how == OP_SETITEM ? 2 : 1)
        ok = how == OP_SETITEM
                 ? objects_set_item(in->objects, target, target + i, target + i + 1, in->error)
                 : objects_append(in->objects, target, target + i, in->error);
    return ok;
}

static inline bool memo_put(struct unpickler *in, uint64_t index)
{
    const struct value *value = top(in, 1);
    if (!value)
        return false;
    if (in->memo_count >= MAX_MEMO || in->tuple_count > LIMIT_THREADS)
        return limit_exceeded(in->error, LIMIT_NODES, "nodes in the call tree");
    /* Python numbers them consecutively. A gap would let five bytes allocate a huge table. */
    if (index >= MAX_MEMO || index > in->offset + in->used)
        return damaged(in, "a memo index is out of range");
    size_t payload = value->kind == VALUE_TEXT ? value->text : in->tuple_count;
    if (value->kind == VALUE_TUPLE || value->kind == VALUE_INTEGER)
        ARRAY_PUSH(in->tuples, in->tuple_count, in->tuple_capacity, *value);
    while (in->memo_count <= index)
        ARRAY_PUSH(in->memo, in->memo_count, in->memo_capacity, VALUE_MARK);
    in->memo[index] = (uint32_t)payload << MEMO_KIND_BITS | value->kind;
    return true;
}

static bool memo_get(struct unpickler *in, uint64_t index)
{
    uint32_t entry = index < in->memo_count ? in->memo[index] : VALUE_MARK;
    enum value_kind kind = entry & ((1U << MEMO_KIND_BITS) - 1);
    uint32_t payload = entry >> MEMO_KIND_BITS;
    if (kind == VALUE_MARK)
        return damaged(in, "a reference leads nowhere");
    if (kind >= VALUE_LIST)
        return error_set(in->error, "the pickle has a cycle or a shared subtree, so it is no tree "
                                    "of calls");
    if (kind == VALUE_TUPLE || kind == VALUE_INTEGER)
        return push(in, in->tuples[payload]);
    return push_simple(in, kind, 0, kind == VALUE_TEXT ? payload : 0);
}

static bool step(struct unpickler *in, enum opcode opcode)
{
    uint64_t number;
    size_t count;
    char module[MAX_CLASS_NAME], name[MAX_CLASS_NAME];
    switch (opcode) {
    case OP_PROTO:
        return take(in, 1) != NULL;
    case OP_FRAME:
        return take(in, 8) != NULL;
    case OP_MARK:
        return push_kind(in, VALUE_MARK);
    case OP_POP:
        return top(in, 1) && in->depth--;
    case OP_NONE:
        return push_kind(in, VALUE_NONE);
    case OP_NEWTRUE:
    case OP_NEWFALSE:
        return push_kind(in, VALUE_OTHER);
    case OP_BINFLOAT:
        return take(in, 8) && push_kind(in, VALUE_OTHER);
    case OP_BININT1:
        return push_integer(in, 1, false);
    case OP_BININT2:
        return push_integer(in, 2, false);
    case OP_BININT:
        return push_integer(in, 4, true);
    case OP_LONG1:
        return take_unsigned(in, 1, &number) && push_integer(in, number, true);
    case OP_SHORT_BINSTRING:
    case OP_SHORT_BINUNICODE:
        return push_text(in, 1);
    case OP_BINSTRING:
    case OP_BINUNICODE:
        return push_text(in, 4);
    case OP_EMPTY_TUPLE:
        return push_kind(in, VALUE_TUPLE);
    case OP_TUPLE1:
    case OP_TUPLE2:
    case OP_TUPLE3:
        return make_tuple(in, (size_t)opcode - OP_TUPLE1 + 1);
    case OP_TUPLE:
        return pop_mark(in, &count) && make_tuple(in, count);
    case OP_EMPTY_LIST:
        return push_kind(in, VALUE_LIST);
    case OP_EMPTY_DICT:
        return push_kind(in, VALUE_DICT);
    case OP_APPEND:
    case OP_BUILD:
        return fill(in, opcode, 1);
    case OP_SETITEM:
        return fill(in, opcode, 2);
    case OP_APPENDS:
        return pop_mark(in, &count) && fill(in, OP_APPEND, count);
    case OP_SETITEMS:
        return pop_mark(in, &count) && fill(in, OP_SETITEM, count);
    case OP_GLOBAL:
        return take_line(in, module) && take_line(in, name) && push_class(in, module, name);
    case OP_STACK_GLOBAL:
        return class_from_stack(in);
    case OP_NEWOBJ:
        return instantiate(in, 2);
    case OP_OBJ: /* Python 2's old-style classes */
        return pop_mark(in, &count) && instantiate(in, count);
    case OP_MEMOIZE:
        return memo_put(in, in->memo_count);
    case OP_BINPUT:
    case OP_LONG_BINPUT:
        return take_unsigned(in, opcode == OP_BINPUT ? 1 : 4, &number) && memo_put(in, number);
    case OP_BINGET:
    case OP_LONG_BINGET:
        return take_unsigned(in, opcode == OP_BINGET ? 1 : 4, &number) && memo_get(in, number);
    case OP_REDUCE:
        return error_set(in->error, "the pickle asks for a call, which wallprof does not run");
    default:
        return damaged(in, "an opcode is none that gdbpmp writes");
    }
}

static bool run(struct unpickler *in)
{
    for (const unsigned char *opcode; (opcode = take(in, 1));) {
        if (*opcode == OP_STOP)
            return in->depth == 1 ? objects_finish(in->objects, in->stack, in->error)
                                  : damaged(in, "it stops in the middle of a value");
        if (!step(in, *opcode))
            break;
    }
    return false;
}

bool pickle_read(struct byte_stream *input, struct objects *objects, struct error *error)
{
    struct unpickler in = {.input = input, .objects = objects, .error = error};
    in.stack = array_reserve(NULL, &in.stack_capacity, 1, sizeof *in.stack);
    bool ok = run(&in);
    byte_stream_skip(input, in.used);
    free(in.stack);
    free(in.memo);
    free(in.tuples);
    return ok;
}
