/* manifest.json: how the bundle was made, for programs. It holds nothing of any environment. */
#include <json.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "bundle/contents.h"

enum {
    MANIFEST_VERSION = 1
};

/* JSON's null for what is not known. */
static json_object *text_value(const char *text)
{
    if (!text || !*text)
        return NULL;
    struct buffer printable = {0};
    text_append_printable(&printable, text, strlen(text));
    json_object *value = json_object_new_string(printable.data);
    buffer_free(&printable);
    return value;
}

static void add_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, text_value(text));
}

static void add_seconds(json_object *object, const char *key, int64_t nanoseconds)
{
    char text[32];
    snprintf(text, sizeof text, "%.6f", clock_seconds(nanoseconds));
    json_object_object_add(object, key, json_object_new_double_s(clock_seconds(nanoseconds), text));
}

/* As in 2024-05-01T09:30:00.250Z, from microseconds since 1970; null for 0. */
static void add_moment(json_object *object, const char *key, int64_t time)
{
    char text[48] = "";
    struct tm parts;
    if (time && gmtime_r(&(time_t){time / 1000000}, &parts)) {
        size_t length = strftime(text, sizeof text, "%FT%T", &parts);
        snprintf(text + length, sizeof text - length, ".%03dZ", (int)(time % 1000000 / 1000));
    }
    add_text(object, key, text);
}

static json_object *add_child(json_object *object, const char *key, json_object *child)
{
    json_object_object_add(object, key, child);
    return child;
}

static json_object *append_object(json_object *array)
{
    json_object *item = json_object_new_object();
    json_object_array_add(array, item);
    return item;
}

static void add_origin(json_object *root, const struct bundle *self)
{
    const struct profile *profile = self->profile;
    const struct metadata *meta = &profile->meta;
    json_object *versions = add_child(root, "versions", json_object_new_object());
    add_text(versions, "wallprof", PACKAGE_VERSION);
    add_text(versions, "gdb", self->gdb_version);
    add_text(versions, "perf", self->perf_version);

    char started[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){meta->started / 1000000}, &parts))
        strftime(started, sizeof started, "%FT%TZ", &parts);
    add_text(root, "started", started);
    add_text(root, "invocation", self->options.invocation);
    add_text(root, "engine", profile_text(profile, meta->engine));
    add_text(root, "host", profile_text(profile, meta->host));
    add_text(root, "kernel", profile_text(profile, meta->kernel));
    add_text(root, "machine", profile_text(profile, meta->machine));
    add_child(root, "pid", json_object_new_int(meta->pid));
    add_text(root, "process", profile_text(profile, meta->process));
    add_text(root, "command", profile_text(profile, meta->command));
}

/* Interning in a scratch profile drops the duplicates. */
static void add_module(json_object *list, struct profile *seen, const char *path,
                       const char *build_id)
{
    size_t count = seen->module_count;
    profile_module(seen, &(struct module){.path = profile_intern(seen, path),
                                          .build_id = profile_intern(seen, build_id)});
    if (seen->module_count == count)
        return;
    json_object *item = append_object(list);
    add_text(item, "path", path);
    add_text(item, "build_id", build_id);
}

static void add_mapped_modules(json_object *list, struct profile *seen,
                               const struct address_space *space)
{
    size_t count = 0;
    const struct region *regions =
        space && space->live ? address_space_regions(space, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (regions[i].image)
            add_module(list, seen, regions[i].image->path, regions[i].image->build_id);
}

/* All that are mapped, as a core needs them, and any others that are in the samples. */
static void add_modules(json_object *list, const struct bundle *self)
{
    struct profile *seen = profile_new(0);
    size_t count = 0;
    struct target *const *targets = recorder_targets(self->recorder, &count);
    for (size_t i = 0; i < count; i++)
        add_mapped_modules(list, seen, targets[i]->space);
    const struct profile *profile = self->profile;
    for (module_id id = 1; id < profile->module_count; id++)
        add_module(list, seen, profile_text(profile, profile->modules[id].path),
                   profile_text(profile, profile->modules[id].build_id));
    profile_free(seen);
}

static void add_processes(json_object *list, const struct profile *profile)
{
    for (process_index i = 1; i < profile->process_count; i++) {
        const struct process *process = &profile->processes[i];
        json_object *item = append_object(list);
        add_child(item, "pid", json_object_new_int(process->pid));
        add_child(item, "parent", json_object_new_int(process->parent));
        add_text(item, "name", profile_text(profile, process->name));
        add_text(item, "command", profile_text(profile, process->title));
    }
}

static void add_steps(json_object *list, const struct bundle *self)
{
    for (const struct step *step = self->steps; step < self->steps + self->step_count; step++) {
        json_object *item = append_object(list);
        add_text(item, "name", step->name);
        if (self->has_several && step->target)
            add_child(item, "pid", json_object_new_int(step->target->pid));
        add_text(item, "result", outcome_name(step->outcome));
        add_text(item, "detail", step->detail.cause);
        add_moment(item, "started", step->started);
        add_moment(item, "ended", step_ended(step));
        add_seconds(item, "seconds", step->duration);
        add_seconds(item, "pause_seconds", step->pause);
    }
}

char *manifest_text(const struct bundle *self)
{
    json_object *root = json_object_new_object();
    add_child(root, "wallprof_bundle", json_object_new_int(MANIFEST_VERSION));
    add_origin(root, self);
    if (self->has_several)
        add_processes(add_child(root, "processes", json_object_new_array()), self->profile);
    add_steps(add_child(root, "steps", json_object_new_array()), self);
    json_object *notes = add_child(root, "notes", json_object_new_array());
    for (size_t i = 0; i < self->profile->note_count; i++)
        json_object_array_add(
            notes, text_value(profile_text(self->profile, self->profile->notes[i].text)));
    add_modules(add_child(root, "modules", json_object_new_array()), self);

    int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    char *text = must_format("%s\n", json_object_to_json_string_ext(root, style));
    json_object_put(root);
    return text;
}
