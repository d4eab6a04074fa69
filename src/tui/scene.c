#include "tui/scene.h"

#include <stdlib.h>

#include "profile/view/names.h"
#include "tui/browse.h"

static const char *copy_text(const char *text)
{
    return text ? must_strdup(text) : NULL;
}

static void free_scene(struct scene *scene)
{
    free((char *)scene->options.threads.match);
    free((char *)scene->options.threads.exclude);
    free((char *)scene->options.focus);
    free((char *)scene->options.ignore);
    free(scene);
}

struct scene *scene_open(const struct profile *profile, const struct profile *base,
                         const struct view_options *options, struct error *error)
{
    struct scene *scene = must_calloc(1, sizeof *scene);
    scene->options = *options;
    scene->options.threads.match = copy_text(options->threads.match);
    scene->options.threads.exclude = copy_text(options->threads.exclude);
    scene->options.focus = copy_text(options->focus);
    scene->options.ignore = copy_text(options->ignore);
    struct view_options full_names = scene->options;
    full_names.short_names = false;
    if (!view_check_options(&full_names, error) ||
        !view_open(&scene->view, profile, base, &full_names, error)) {
        free_scene(scene);
        return NULL;
    }
    scene->profile = scene->view.profile;
    if (base) {
        scene->diff = must_malloc(sizeof *scene->diff);
        diff_open(scene->diff, &scene->view);
        scene->profile = scene->diff->profile;
    }
    scene->short_names = must_calloc(scene->profile->strings.count, sizeof *scene->short_names);
    return scene;
}

void scene_close(struct scene *scene)
{
    if (!scene)
        return;
    for (size_t i = 0; i < scene->profile->strings.count; i++)
        free(scene->short_names[i]);
    free(scene->short_names);
    for (size_t i = 0; i < COUNT_OF(scene->outlines); i++)
        outline_free(scene->outlines[i]);
    if (scene->diff)
        diff_close(scene->diff);
    free(scene->diff);
    view_close(&scene->view);
    free_scene(scene);
}

struct outline *scene_outline(struct scene *scene, bool inverted)
{
    struct outline *outline = scene->outlines[inverted];
    if (outline)
        return outline;
    outline = scene->outlines[inverted] = outline_new(scene->profile, scene->diff, inverted);
    browse_visit_thread(outline, outline->cursor);
    return outline;
}

void scene_carry_over(struct scene *scene, const struct scene *old)
{
    for (size_t i = 0; i < COUNT_OF(old->outlines); i++) {
        const struct outline *before = old->outlines[i];
        if (!before || !before->cursor)
            continue;
        scene->outlines[i] = outline_new(scene->profile, scene->diff, before->inverted);
        if (!browse_carry_over(scene->outlines[i], before)) {
            outline_free(scene->outlines[i]);
            scene->outlines[i] = NULL;
        }
    }
}

const char *scene_name(struct scene *scene, string_id name)
{
    const char *full = profile_text(scene->profile, name);
    if (!scene->options.short_names)
        return full;
    if (!scene->short_names[name]) {
        struct buffer out = {0};
        short_name(&out, full);
        scene->short_names[name] = buffer_take(&out);
    }
    return scene->short_names[name];
}
