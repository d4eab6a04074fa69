#include "format/gdbpmp/pickle.h"

#include <stdlib.h>
#include <string.h>

#include "format/common/convert.h"
#include "profile/calltree.h"
#include "profile/processes.h"

enum {
    MAX_DEPTH = 900, /* gdbpmp prints by recursion, and Python allows 1,000 calls */
    GDBPMP_INDENT = 2,
};

/* What every object repeats is memoized: an attribute's name under its number, then these. */
enum {
    KEY_INDENT = ATTRIBUTE_UNKNOWN,
    KEY_THREAD_CLASS,
    KEY_FUNCTION_CLASS,
    KEY_NAMES, /* plus the id of a name */
};

struct pickler {
    FILE *out;
    struct name_stacks names;
    struct frame_list frames;
    struct int_map memo;       /* from a key to its index in the memo, plus 1 */
    struct int_map printables; /* from a stack to the one that is written for it */
    double scale;
    bool has_processes;
};

static void put(struct pickler *pickler, enum opcode opcode, uint64_t argument, size_t size)
{
    putc_unlocked((int)opcode, pickler->out);
    for (size_t i = 0; i < size; i++)
        putc_unlocked((int)(argument >> 8 * i & 0xff), pickler->out);
}

static void put_opcode(struct pickler *pickler, enum opcode opcode)
{
    put(pickler, opcode, 0, 0);
}

static void put_integer(struct pickler *pickler, int64_t number)
{
    if (number >= 0 && number <= UINT8_MAX) {
        put(pickler, OP_BININT1, (uint64_t)number, 1);
    } else if (number <= INT32_MAX) {
        put(pickler, OP_BININT, (uint64_t)number, 4);
    } else {
        put_opcode(pickler, OP_LONG1);
        put(pickler, sizeof number, (uint64_t)number, sizeof number);
    }
}

/* Writes the text, or the class of that name, once; and a reference to it from then on. */
static void put_memoized(struct pickler *pickler, uint64_t key, const char *text)
{
    uint64_t *slot = int_map_slot(&pickler->memo, key);
    if (*slot) {
        bool is_short = *slot - 1 <= UINT8_MAX;
        put(pickler, is_short ? OP_BINGET : OP_LONG_BINGET, *slot - 1, is_short ? 1 : 4);
        return;
    }
    if (key == KEY_THREAD_CLASS || key == KEY_FUNCTION_CLASS) {
        fprintf(pickler->out, "%cgdbtypes\n%s\n", OP_GLOBAL, text);
    } else {
        put(pickler, OP_BINUNICODE, strlen(text), 4);
        fputs(text, pickler->out);
    }
    *slot = pickler->memo.count;
    put(pickler, OP_LONG_BINPUT, *slot - 1, 4);
}

static void put_attribute(struct pickler *pickler, enum attribute attribute)
{
    put_memoized(pickler, attribute, attribute_names[attribute]);
}

/* OBJ, unlike NEWOBJ, also works where gdbpmp runs under Python 2. */
static void begin_object(struct pickler *pickler, uint64_t class, string_id name)
{
    put_opcode(pickler, OP_MARK);
    put_memoized(pickler, class, class == KEY_THREAD_CLASS ? "GDBThread" : "GDBFunction");
    put_opcode(pickler, OP_OBJ);
    put_opcode(pickler, OP_EMPTY_DICT);
    put_opcode(pickler, OP_MARK);
    put_attribute(pickler, ATTRIBUTE_NAME);
    const char *text = profile_text(pickler->names.copy.to, name);
    if (class == KEY_FUNCTION_CLASS && (!name || strcmp(text, FRAME_NAME_UNKNOWN) == 0))
        put_opcode(pickler, OP_NONE);
    else
        put_memoized(pickler, KEY_NAMES + (uint64_t)name, text);
}

static void end_object(struct pickler *pickler)
{
    put_opcode(pickler, OP_SETITEMS);
    put_opcode(pickler, OP_BUILD);
}

/* Leaves the list of subfunctions open. */
static void begin_function(struct pickler *pickler, const struct call_node *node)
{
    begin_object(pickler, KEY_FUNCTION_CLASS, node->name);
    put_memoized(pickler, KEY_INDENT, "indent");
    put_integer(pickler, GDBPMP_INDENT);
    put_attribute(pickler, ATTRIBUTE_COUNT);
    put_integer(pickler, whole_count(node->self * pickler->scale));
    put_attribute(pickler, ATTRIBUTE_SUBFUNCTIONS);
    put_opcode(pickler, OP_EMPTY_LIST);
}

static void put_tree(struct pickler *pickler, const struct calltree *tree)
{
    node_id node = 0;
    size_t depth = 0;
    do {
        begin_function(pickler, &tree->nodes[node]);
        size_t open = depth;
        node = calltree_next(tree, node, true, &depth);
        for (; open >= (node ? depth : 1); open--) {
            end_object(pickler);
            put_opcode(pickler, OP_APPEND);
        }
    } while (node);
    end_object(pickler);
}

static void put_stacks(struct pickler *pickler, const struct thread *thread)
{
    struct calltree tree;
    calltree_init(&tree, pickler->names.copy.to, false);
    for (size_t i = 0; i < thread->run_count; i++) {
        stack_id stack = thread->runs[i].activity.stack;
        uint64_t *printable = int_map_slot(&pickler->printables, stack);
        if (!*printable)
            *printable = stack_without_middle(pickler->names.copy.to,
                                              name_stacks_add(&pickler->names, stack), MAX_DEPTH,
                                              MAX_DEPTH / 2 - 1, &pickler->frames);
        calltree_add_stack(&tree, (stack_id)*printable, thread->runs[i].weight);
    }
    calltree_finish(&tree);
    put_tree(pickler, &tree);
    calltree_free(&tree);
}

/* gdbpmp shows only a thread's name, so the process goes into that. */
static string_id thread_name(struct pickler *pickler, const struct thread *thread)
{
    const struct profile *profile = pickler->names.copy.from;
    const char *name = profile_text(profile, thread->name);
    if (!pickler->has_processes || !thread->process)
        return name_stacks_intern(&pickler->names, name);
    char *process = process_caption(profile, thread->process);
    bool is_new = thread->name && thread->name != profile->processes[thread->process].name;
    char *both = must_format("%s%s%s", process, is_new ? ": " : "", is_new ? name : "");
    string_id id = name_stacks_intern(&pickler->names, both);
    free(both);
    free(process);
    return id;
}

static void put_thread(struct pickler *pickler, const struct thread *thread, int64_t number)
{
    put_integer(pickler, number);
    begin_object(pickler, KEY_THREAD_CLASS, thread_name(pickler, thread));
    put_attribute(pickler, ATTRIBUTE_NUM);
    put_integer(pickler, number);
    put_attribute(pickler, ATTRIBUTE_PTID);
    put_integer(pickler, thread_pid(pickler->names.copy.from, thread));
    put_integer(pickler, thread->tid);
    put_integer(pickler, 0);
    put_opcode(pickler, OP_TUPLE3);
    put_attribute(pickler, ATTRIBUTE_FUNCTION);
    put_stacks(pickler, thread);
    end_object(pickler);
    put_opcode(pickler, OP_SETITEM);
}

static bool has_unique_numbers(const struct profile *profile)
{
    struct int_map numbers = {0};
    for (size_t i = 0; i < profile->thread_count; i++)
        int_map_slot(&numbers, profile->threads[i].number);
    bool unique = numbers.count == profile->thread_count;
    int_map_free(&numbers);
    return unique;
}

void pickle_write(FILE *out, const struct profile *profile)
{
    struct pickler pickler = {.out = out,
                              .scale = whole_count_scale(profile),
                              .has_processes = has_several_processes(profile)};
    name_stacks_open(&pickler.names, profile, false);
    bool keep_numbers = has_unique_numbers(profile);

    put_opcode(&pickler, OP_EMPTY_DICT);
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        put_thread(&pickler, thread, keep_numbers ? thread->number : (int64_t)i + 1);
    }
    put_opcode(&pickler, OP_STOP);

    name_stacks_close(&pickler.names);
    free(pickler.frames.frames);
    int_map_free(&pickler.memo);
    int_map_free(&pickler.printables);
}
