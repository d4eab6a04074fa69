#include "collect/unused_images.h"

#include "symbols/unwind/rules.h"

enum {
    /* Of one image; a few megabytes. Running threads keep being met at new addresses. */
    MOST_UNWIND_RULES = 16384
};

static struct int_map find_used(const struct collector *collector)
{
    const struct profile *profile = collector->profile;
    struct int_map used = {0};
    for (size_t i = 0; i < collector->target_count; i++)
        if (collector->targets[i]->space)
            live_space_list_images(collector->targets[i]->space, &used);
    for (module_id id = 1; id < profile->module_count; id++) {
        const struct module *module = &profile->modules[id];
        int_map_slot(&used, (uintptr_t)image_cache_find(&collector->images,
                                                        profile_text(profile, module->path),
                                                        profile_text(profile, module->build_id)));
    }
    return used;
}

static void limit_unwind_rules(const struct image *image)
{
    struct derived *slot = image_derived(image, DERIVED_RULES);
    const struct rule_cache *rules = slot->data;
    if (rules && rules->by_address.count > MOST_UNWIND_RULES) {
        slot->free(slot->data);
        *slot = (struct derived){0};
    }
}

void collector_drop_unused_images(struct collector *collector)
{
    struct int_map used = find_used(collector);
    for (size_t i = 0; i < collector->target_count; i++)
        if (collector->targets[i]->space)
            live_space_keep_images(collector->targets[i]->space, &used);
    futex_code_keep_images(&collector->futex_code, &used);
    stack_interner_free(&collector->stacks);
    int_map_free(&collector->kept_images);
    image_cache_keep(&collector->images, &used);
    int_map_free(&used);
    for (size_t i = 0; i < collector->images.count; i++)
        limit_unwind_rules(collector->images.images[i]);
}
