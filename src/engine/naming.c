#include "engine/naming.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/outfile.h"
#include "profile/copy.h"
#include "symbols/demangle.h"
#include "symbols/symtab.h"

struct naming {
    struct space *space;
    struct symtab *tables; /* by module id */
};

struct naming *naming_open(struct space *space, const struct naming_options *options)
{
    (void)options;
    struct naming *naming = must_calloc(1, sizeof *naming);
    naming->space = space;
    return naming;
}

void naming_close(struct naming *naming)
{
    free(naming);
}

static stack_id name_frame(struct profile_copy *copy, stack_id parent, frame_id id)
{
    const struct naming *naming = copy->context;
    struct frame frame = copy->from->frames[id];
    if (frame.name)
        return profile_stack(copy->to, parent, copy_frame(copy, id));
    const struct symbol *symbol = symtab_find(&naming->tables[frame.module], frame.address);
    const char *path = profile_text(copy->from, copy->from->modules[frame.module].path);
    char *name = symbol ? demangle(symbol->name)
                        : must_format("%s+0x%" PRIx64, path_leaf(path), frame.address);
    frame.name = profile_intern(copy->to, name);
    frame.module = copy_module(copy, frame.module);
    frame.flags |= symbol ? 0 : FRAME_UNNAMED;
    free(name);
    return profile_stack(copy->to, parent, profile_frame(copy->to, &frame));
}

struct profile *naming_apply(struct naming *naming, const struct profile *profile)
{
    naming->tables = must_calloc(profile->module_count, sizeof *naming->tables);
    for (module_id id = 1; naming->space && id < profile->module_count; id++) {
        const struct module *module = &profile->modules[id];
        const struct image *image = space_image(naming->space, profile_text(profile, module->path),
                                                profile_text(profile, module->build_id));
        symtab_add(&naming->tables[id], image ? image->elf : NULL);
        symtab_sort(&naming->tables[id]);
    }
    struct profile *named = profile_rewrite(profile, name_frame, naming);
    for (module_id id = 1; id < profile->module_count; id++)
        symtab_free(&naming->tables[id]);
    free(naming->tables);
    return named;
}
