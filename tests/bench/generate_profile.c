/* Usage: generate_profile gdbpmp|folded|json [SCALE] >FILE
 *
 * Writes the profile that the benchmarks share: 64 threads (times SCALE) of 1,000 distinct stacks,
 * 25 deep, with about 500,000 nodes (times SCALE) in their trees. As folded text that is about
 * 70 MB. As JSON it also has times, states, waits and stalls. The output is always the same. Needs
 * only libc. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    THREADS = 64,
    STACKS = 1000,
    DEPTH = 25,
    FIRST_FORK = 10, /* stacks part ways at this depth or below */
    FUNCTIONS = 5000,
    NAME_SIZE = 80,
    FRAME_SIZE = 64 * 1024,
};

/* Node 0 is the root. */
struct node {
    uint32_t parent, first_child, next_sibling, function;
};

struct tree {
    struct node nodes[STACKS * DEPTH + 1];
    uint32_t count;
    uint32_t leaves[STACKS];
};

static char names[FUNCTIONS][NAME_SIZE];

static uint32_t random_below(uint32_t limit)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((state >> 32) * limit >> 32);
}

static void make_names(void)
{
    static const char *const spaces[] = {"store", "network", "journal", "cache", "query"};
    static const char *const types[] = {"Table", "Session", "Queue<Item>", "Allocator", "Log"};
    static const char *const verbs[] = {"submit", "flush", "lookup", "encode", "dispatch"};
    static const char *const parameters[] = {"", "int", "Request const&", "char*, unsigned long",
                                             "std::vector<int>&"};
    for (unsigned i = 0; i < FUNCTIONS; i++)
        snprintf(names[i], NAME_SIZE, "%s::%s::%s_%u(%s)", spaces[i % 5], types[i / 5 % 5],
                 verbs[i / 25 % 5], i, parameters[i / 125 % 5]);
}

static bool has_child(const struct tree *tree, uint32_t parent, uint32_t function)
{
    uint32_t child = tree->nodes[parent].first_child;
    while (child && tree->nodes[child].function != function)
        child = tree->nodes[child].next_sibling;
    return child != 0;
}

static uint32_t add_child(struct tree *tree, uint32_t parent)
{
    uint32_t function = random_below(FUNCTIONS);
    while (has_child(tree, parent, function))
        function = random_below(FUNCTIONS);
    tree->nodes[tree->count] = (struct node){parent, 0, tree->nodes[parent].first_child, function};
    tree->nodes[parent].first_child = tree->count;
    return tree->count++;
}

/* Each stack follows an earlier one for a while, and then goes its own way. */
static void grow_tree(struct tree *tree)
{
    tree->nodes[0] = (struct node){0};
    tree->count = 1;
    for (uint32_t i = 0; i < STACKS; i++) {
        uint32_t fresh = i ? 1 + random_below(DEPTH - FIRST_FORK) : DEPTH;
        uint32_t node = i ? tree->leaves[random_below(i)] : 0;
        for (uint32_t step = 0; step < fresh; step++)
            node = tree->nodes[node].parent;
        for (uint32_t step = 0; step < fresh; step++)
            node = add_child(tree, node);
        tree->leaves[i] = node;
    }
}

static void write_folded(const struct tree *tree, const char *thread_name)
{
    for (size_t i = 0; i < STACKS; i++) {
        uint32_t path[DEPTH];
        uint32_t node = tree->leaves[i];
        for (size_t depth = DEPTH; depth--; node = tree->nodes[node].parent)
            path[depth] = tree->nodes[node].function;
        fputs(thread_name, stdout);
        for (size_t depth = 0; depth < DEPTH; depth++)
            printf(";%s", names[path[depth]]);
        fputs(" 1\n", stdout);
    }
}

/* The pickle is laid out as Python lays out gdbpmp's: in frames, with every object memoized, and
 * with only the classes and the attributes' names shared. Those come first, so that their places
 * in the memo are these. */
enum shared {
    THREAD_CLASS,
    FUNCTION_CLASS,
    KEY_NAME,
    KEY_NUM,
    KEY_PTID,
    KEY_FUNCTION,
    KEY_INDENT,
    KEY_SUBFUNCTIONS,
    KEY_COUNT,
};

#define MEMOIZE "\x94"
#define NEW_OBJECT ")\x81" MEMOIZE "}" MEMOIZE "("
#define END_OBJECT "ub"

static struct {
    char bytes[2 * FRAME_SIZE];
    size_t length;
} frame;

static void put_byte(uint32_t byte)
{
    frame.bytes[frame.length++] = (char)byte;
}

static void put(const char *bytes)
{
    memcpy(frame.bytes + frame.length, bytes, strlen(bytes));
    frame.length += strlen(bytes);
}

static void end_frame(void)
{
    putchar(0x95);
    for (int shift = 0; shift < 64; shift += 8)
        putchar((int)((uint64_t)frame.length >> shift & 0xff));
    fwrite(frame.bytes, 1, frame.length, stdout);
    frame.length = 0;
}

static void put_number(uint32_t number)
{
    put(number < 256 ? "K" : "J");
    for (int shift = 0; shift < (number < 256 ? 8 : 32); shift += 8)
        put_byte(number >> shift);
}

static void put_text(const char *text)
{
    put("\x8c");
    put_byte((uint32_t)strlen(text));
    put(text);
}

static void put_shared(enum shared place)
{
    put("h");
    put_byte(place);
}

static void begin_pickle(void)
{
    static const char *const classes[] = {"GDBThread", "GDBFunction"};
    static const char *const keys[] = {"name",   "num",          "ptid", "function",
                                       "indent", "subfunctions", "count"};
    fputs("\x80\x05", stdout);
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
        put_text("gdbtypes");
        put_text(classes[i]);
        put("\x93" MEMOIZE "0");
    }
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        put_text(keys[i]);
        put(MEMOIZE "0");
    }
    put("}" MEMOIZE "(");
}

static void begin_function(const struct tree *tree, uint32_t node)
{
    if (frame.length >= FRAME_SIZE)
        end_frame();
    put_shared(FUNCTION_CLASS);
    put(NEW_OBJECT);
    put_shared(KEY_NAME);
    if (node)
        put_text(names[tree->nodes[node].function]);
    put(node ? MEMOIZE : "N");
    put_shared(KEY_INDENT);
    put_number(2);
    put_shared(KEY_SUBFUNCTIONS);
    put("]" MEMOIZE);
    uint32_t child = tree->nodes[node].first_child;
    if (child && tree->nodes[child].next_sibling)
        put("(");
}

static void end_function(const struct tree *tree, uint32_t node)
{
    uint32_t child = tree->nodes[node].first_child;
    if (child)
        put(tree->nodes[child].next_sibling ? "e" : "a");
    put_shared(KEY_COUNT);
    put_number(child ? 0 : 1);
    put(END_OBJECT);
}

static void put_functions(const struct tree *tree)
{
    uint32_t node = 0;
    do {
        begin_function(tree, node);
        if (tree->nodes[node].first_child) {
            node = tree->nodes[node].first_child;
            continue;
        }
        for (; node && !tree->nodes[node].next_sibling; node = tree->nodes[node].parent)
            end_function(tree, node);
        end_function(tree, node);
        node = tree->nodes[node].next_sibling;
    } while (node);
}

static void put_thread(const struct tree *tree, const char *name, uint32_t number)
{
    put_number(number);
    put_shared(THREAD_CLASS);
    put(NEW_OBJECT);
    put_shared(KEY_NAME);
    put_text(name);
    put(MEMOIZE);
    put_shared(KEY_NUM);
    put_number(number);
    put_shared(KEY_PTID);
    put_number(1001);
    put_number(1000 + number);
    put_number(0);
    put("\x87" MEMOIZE);
    put_shared(KEY_FUNCTION);
    put_functions(tree);
    put(END_OBJECT);
}

static void write_trees(uint32_t threads, bool folded)
{
    static struct tree tree;
    if (!folded)
        begin_pickle();
    for (uint32_t number = 1; number <= threads; number++) {
        char name[32];
        snprintf(name, sizeof name, "worker-%u", number);
        grow_tree(&tree);
        if (folded)
            write_folded(&tree, name);
        else
            put_thread(&tree, name, number);
    }
    if (!folded) {
        put("u.");
        end_frame();
    }
}

enum {
    LOCKS = 16,
    VISITS = 4,     /* of a thread to each of its stacks */
    SAMPLE = 10000, /* microseconds */
    STALL = 50,     /* samples */
    FIRST_TID = 1001,
};

static const char *comma(size_t index)
{
    return index ? "," : "";
}

/* The first LOCKS frames and stacks are those of the locks. Fills `leaves` with the ids of each
 * thread's stacks. */
static void write_json_stacks(uint32_t threads, uint32_t *leaves)
{
    static struct tree tree;
    fputs("\"frames\":[", stdout);
    for (unsigned i = 0; i < LOCKS; i++)
        printf("{\"name\":\"lock_%u\",\"data\":true},", i);
    for (unsigned i = 0; i < FUNCTIONS; i++)
        printf("%s{\"name\":\"%s\"}", comma(i), names[i]);
    fputs("],\n\"stacks\":[", stdout);
    for (unsigned i = 0; i < LOCKS; i++)
        printf("%s[0,%u]", comma(i), i + 1);
    for (uint32_t thread = 0, written = LOCKS; thread < threads; thread++) {
        grow_tree(&tree);
        for (const struct node *node = tree.nodes + 1; node < tree.nodes + tree.count; node++)
            printf(",[%u,%u]", node->parent ? written + node->parent : 0,
                   LOCKS + 1 + node->function);
        for (size_t i = 0; i < STACKS; i++)
            *leaves++ = written + tree.leaves[i];
        written += tree.count - 1;
    }
    fputs("],\n", stdout);
}

/* A quarter each run, queue for a CPU, wait on a futex, and wait for another thread's mutex. */
static void write_json_activity(uint32_t stack, uint32_t thread, uint32_t threads)
{
    static const char *const states[] = {"running", "runnable", "sleeping", "sleeping"};
    uint32_t kind = random_below(4);
    printf("{\"stack\":%u,\"state\":\"%s\"", stack, states[kind]);
    if (kind >= 2)
        printf(",\"syscall\":\"futex\",\"lock\":%u", 1 + random_below(LOCKS));
    if (kind == 3)
        printf(",\"mutex\":true,\"holder\":%u",
               FIRST_TID + (thread + 1 + random_below(threads - 1)) % threads);
    putchar('}');
}

/* A run lasts for one to three samples, but one in 200 is a stall. That fills about 90 s. */
static void write_json_thread(uint32_t thread)
{
    printf("{\"name\":\"worker-%u\",\"pid\":%d,\"tid\":%u,\"runs\":[", thread + 1, FIRST_TID,
           FIRST_TID + thread);
    for (uint32_t i = 0; i < VISITS * STACKS; i++) {
        uint32_t samples = random_below(200) ? 1 + random_below(3) : STALL;
        printf("%s[%u,%u,0,%u]", comma(i), thread * STACKS + i % STACKS + 1, samples,
               samples * SAMPLE);
    }
    fputs("]}\n", stdout);
}

static void write_json(uint32_t threads)
{
    uint32_t *leaves = calloc((size_t)threads * STACKS, sizeof *leaves);
    if (!leaves)
        abort();
    fputs("{\"format\":\"wallprof-profile\",\"version\":1,\"unit\":\"samples\",\"traits\":"
          "{\"threads\":true,\"times\":true,\"states\":true,\"locks\":true,\"waits\":true},\n"
          "\"metadata\":{\"duration\":100000000,\"rounds\":10000},\"notes\":[],\"modules\":[],\n",
          stdout);
    write_json_stacks(threads, leaves);
    fputs("\"activities\":[", stdout);
    for (uint32_t i = 0; i < threads * STACKS; i++) {
        fputs(comma(i), stdout);
        write_json_activity(leaves[i], i / STACKS, threads);
    }
    fputs("],\n\"threads\":[", stdout);
    for (uint32_t thread = 0; thread < threads; thread++) {
        fputs(comma(thread), stdout);
        write_json_thread(thread);
    }
    puts("]}");
    free(leaves);
}

int main(int argc, char **argv)
{
    const char *format = argc > 1 ? argv[1] : "";
    bool folded = strcmp(format, "folded") == 0, json = strcmp(format, "json") == 0;
    long scale = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    if (argc > 3 || (!folded && !json && strcmp(format, "gdbpmp") != 0) || scale < 1 ||
        scale > 1000) {
        fputs("usage: generate_profile gdbpmp|folded|json [SCALE] >FILE\n", stderr);
        return 2;
    }
    make_names();
    if (json)
        write_json(THREADS * (uint32_t)scale);
    else
        write_trees(THREADS * (uint32_t)scale, folded);
    return fflush(stdout) != 0 || ferror(stdout);
}
