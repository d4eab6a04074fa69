#include "format/gdbpmp/objects.h"

#include <stdlib.h>

#define BIT(attribute) (1U << (attribute))

struct function_node {
    string_id name;
    uint32_t first_child, next_sibling;
    int64_t count;
};

const char *const attribute_names[ATTRIBUTE_UNKNOWN] = {
    [ATTRIBUTE_NAME] = "name",
    [ATTRIBUTE_COUNT] = "count",
    [ATTRIBUTE_SUBFUNCTIONS] = "subfunctions",
    [ATTRIBUTE_NUM] = "num",
    [ATTRIBUTE_PTID] = "ptid",
    [ATTRIBUTE_FUNCTION] = "function",
};

void objects_init(struct objects *objects)
{
    *objects = (struct objects){.profile = profile_new(HAS_THREADS)};
    for (size_t i = 0; i < ATTRIBUTE_UNKNOWN; i++)
        objects->attribute_ids[i] = profile_intern(objects->profile, attribute_names[i]);
    ARRAY_PUSH(objects->functions, objects->function_count, objects->function_capacity,
               (struct function_node){0});
}

void objects_free(struct objects *objects)
{
    profile_free(objects->profile);
    free(objects->functions);
    free(objects->threads);
}

static bool not_gdbpmp(struct error *error, const char *detail)
{
    return error_set(error, "it is a Python pickle, but not gdbpmp's: %s", detail);
}

bool objects_append(struct objects *objects, struct value *list, const struct value *item,
                    struct error *error)
{
    if (list->kind != VALUE_LIST || item->kind != VALUE_FUNCTION)
        return not_gdbpmp(error, "a list holds something other than functions");
    if (list->last)
        objects->functions[list->last].next_sibling = item->first;
    else
        list->first = item->first;
    list->last = item->first;
    return true;
}

static bool set_attribute(struct value *dict, enum attribute attribute, const struct value *item)
{
    switch (attribute) {
    case ATTRIBUTE_NAME:
        dict->text = item->text;
        return item->kind == VALUE_TEXT || item->kind == VALUE_NONE;
    case ATTRIBUTE_COUNT:
    case ATTRIBUTE_NUM:
        dict->integer = item->integer;
        return item->kind == VALUE_INTEGER && item->integer >= 0 &&
               (attribute == ATTRIBUTE_COUNT || item->integer <= UINT32_MAX);
    case ATTRIBUTE_SUBFUNCTIONS:
    case ATTRIBUTE_FUNCTION:
        dict->first = item->first;
        return item->kind == (attribute == ATTRIBUTE_FUNCTION ? VALUE_FUNCTION : VALUE_LIST);
    case ATTRIBUTE_PTID:
        dict->pid = item->pid;
        dict->tid = item->tid;
        return item->kind == VALUE_TUPLE || item->kind == VALUE_NONE;
    default:
        return true;
    }
}

/* The outer dict counts its threads in `last`, for objects_finish(). */
static bool add_thread(struct objects *objects, struct value *dict, const struct value *thread,
                       struct error *error)
{
    if (objects->thread_count == LIMIT_THREADS)
        return limit_exceeded(error, LIMIT_THREADS, "threads");
    struct value listed = *thread;
    listed.last = dict->last++;
    ARRAY_PUSH(objects->threads, objects->thread_count, objects->thread_capacity, listed);
    return true;
}

bool objects_set_item(struct objects *objects, struct value *dict, const struct value *key,
                      const struct value *item, struct error *error)
{
    if (dict->kind == VALUE_DICT && key->kind == VALUE_INTEGER && item->kind == VALUE_THREAD)
        return add_thread(objects, dict, item, error);
    if (dict->kind != VALUE_DICT || key->kind != VALUE_TEXT)
        return not_gdbpmp(error, "a dict holds neither threads nor attributes");

    enum attribute attribute = 0;
    while (attribute < ATTRIBUTE_UNKNOWN && objects->attribute_ids[attribute] != key->text)
        attribute++;
    dict->present |= BIT(attribute);
    return set_attribute(dict, attribute, item) ||
           error_set(error, "the pickle has an impossible value for '%s'",
                     profile_text(objects->profile, key->text));
}

static bool build_function(struct objects *objects, struct value *instance,
                           const struct value *state, struct error *error)
{
    if (objects->checks_only) {
        *instance = (struct value){.kind = VALUE_FUNCTION};
        return true;
    }
    if (objects->function_count > LIMIT_NODES)
        return limit_exceeded(error, LIMIT_NODES, "nodes in the call tree");
    *instance = (struct value){.kind = VALUE_FUNCTION, .first = (uint32_t)objects->function_count};
    struct function_node node = {
        .name = state->text, .first_child = state->first, .count = state->integer};
    ARRAY_PUSH(objects->functions, objects->function_count, objects->function_capacity, node);
    return true;
}

bool objects_build(struct objects *objects, struct value *instance, const struct value *state,
                   struct error *error)
{
    uint32_t present = state->kind == VALUE_DICT ? state->present & ~BIT(ATTRIBUTE_UNKNOWN) : 0;
    if (instance->kind == VALUE_NEW_FUNCTION &&
        present == (BIT(ATTRIBUTE_NAME) | BIT(ATTRIBUTE_COUNT) | BIT(ATTRIBUTE_SUBFUNCTIONS)))
        return build_function(objects, instance, state, error);
    if (instance->kind != VALUE_NEW_THREAD ||
        (present & ~BIT(ATTRIBUTE_PTID)) !=
            (BIT(ATTRIBUTE_NAME) | BIT(ATTRIBUTE_NUM) | BIT(ATTRIBUTE_FUNCTION)))
        return not_gdbpmp(error, "a thread or function has the wrong attributes");
    *instance = *state;
    instance->kind = VALUE_THREAD;
    return true;
}

bool objects_finish(const struct objects *objects, const struct value *result, struct error *error)
{
    return (result->kind == VALUE_DICT && !result->present &&
            result->last == objects->thread_count) ||
           not_gdbpmp(error, "it holds no dict of threads");
}

static int compare_threads(const void *left, const void *right)
{
    const struct value *a = left;
    const struct value *b = right;
    if (a->integer != b->integer)
        return a->integer < b->integer ? -1 : 1;
    return (a->last > b->last) - (a->last < b->last);
}

static bool add_count(struct objects *objects, size_t thread, stack_id stack, int64_t count,
                      struct error *error)
{
    struct run run = {.activity.stack = stack, .weight = (double)count};
    return limit_add_run(&objects->usage, objects->profile, thread, &run, error);
}

/* `path` has room for LIMIT_DEPTH functions; `frames` remembers each name's frame. */
static bool add_tree(struct objects *objects, size_t thread, uint32_t root, uint32_t *path,
                     frame_id *frames, struct error *error)
{
    struct profile *profile = objects->profile;
    string_id unknown = profile_intern(profile, FRAME_NAME_UNKNOWN);
    stack_id stack = 0;
    size_t depth = 0;
    if (!add_count(objects, thread, 0, objects->functions[root].count, error))
        return false;
    for (uint32_t id = objects->functions[root].first_child; id || depth;) {
        if (!id) {
            id = objects->functions[path[--depth]].next_sibling;
            stack = profile->stacks[stack].parent;
            continue;
        }
        if (depth == LIMIT_DEPTH)
            return limit_exceeded(error, LIMIT_DEPTH, "frames in a stack");
        const struct function_node *node = &objects->functions[id];
        struct frame frame = {.name = node->name ? node->name : unknown};
        if (!frames[node->name])
            frames[node->name] = profile_frame(profile, &frame);
        stack = profile_stack(profile, stack, frames[node->name]);
        if (node->count && !add_count(objects, thread, stack, node->count, error))
            return false;
        path[depth++] = id;
        id = node->first_child;
    }
    return limit_check(&objects->usage, profile, error);
}

bool objects_fill_profile(struct objects *objects, struct error *error)
{
    struct profile *profile = objects->profile;
    profile->meta.engine = profile_intern(profile, "gdbpmp");
    if (!objects->thread_count)
        return true;
    qsort(objects->threads, objects->thread_count, sizeof *objects->threads, compare_threads);
    profile->meta.pid = objects->threads[0].pid;

    uint32_t *path = must_calloc(LIMIT_DEPTH, sizeof *path);
    frame_id *frames = must_calloc(profile->strings.count, sizeof *frames);
    bool ok = true;
    for (size_t i = 0; ok && i < objects->thread_count; i++) {
        const struct value *thread = &objects->threads[i];
        profile_add_thread(profile, profile_text(profile, thread->text), thread->pid, thread->tid);
        profile->threads[i].number = (uint32_t)thread->integer;
        if (thread->tid && thread->tid == profile->meta.pid)
            profile->meta.process = thread->text;
        ok = add_tree(objects, i, thread->first, path, frames, error);
    }
    free(frames);
    free(path);
    return ok;
}
