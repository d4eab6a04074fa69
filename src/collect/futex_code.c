#include "collect/futex_code.h"

#include <stdlib.h>
#include <string.h>

#include "base/outfile.h"
#include "base/text.h"
#include "symbols/elf/symtab.h"

/* The most frames between the system call and the function that the program called. */
enum {
    LIBRARY_FRAMES = 6
};

static bool is_glibc(const struct image *image)
{
    const char *name = path_leaf(image->path);
    return text_starts_with(name, "libc.so.6") || text_starts_with(name, "libc-2.") ||
           text_starts_with(name, "libpthread");
}

/* USER_UNNAMED if the name does not tell. */
static enum futex_user user_of_name(const char *name)
{
    static const struct {
        const char *part;
        enum futex_user user;
    } parts[] = {
        {"sem_", USER_OTHER},
        {"barrier", USER_OTHER},
        {"pthread_once", USER_OTHER},
        {"join", USER_OTHER},
        {"pthread_cond_", USER_CONDITION},
        {"pthread_rwlock_", USER_RWLOCK},
        {"lll_lock_wait", USER_MUTEX},
        {"pthread_mutex_", USER_MUTEX},
        {"futex_lock_pi", USER_MUTEX},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i].part))
            return parts[i].user;
    return strcmp(name, "syscall") == 0 ? USER_OTHER : USER_UNNAMED;
}

/* Only the functions whose names tell, which are few. */
static const struct symtab *functions_of(struct futex_code *code, const struct image *image)
{
    uint64_t *known = int_map_slot(&code->by_image, (uintptr_t)image);
    if (!*known) {
        struct symtab all = {0}, *kept = must_calloc(1, sizeof *kept);
        symtab_add(&all, image->elf);
        for (size_t i = 0; i < all.count; i++)
            if (user_of_name(all.symbols[i].name) != USER_UNNAMED)
                ARRAY_PUSH(kept->symbols, kept->count, kept->capacity, all.symbols[i]);
        symtab_free(&all);
        symtab_sort(kept);
        *known = (uintptr_t)kept;
    }
    return (const struct symtab *)(uintptr_t)*known;
}

static enum futex_user user_of_stack(struct futex_code *code, const struct image *image,
                                     const struct profile *profile, stack_id stack)
{
    const struct symtab *functions = functions_of(code, image);
    module_id module = profile->frames[profile->stacks[stack].frame].module;
    for (int depth = 0; stack && depth < LIBRARY_FRAMES;
         depth++, stack = profile->stacks[stack].parent) {
        const struct frame *frame = &profile->frames[profile->stacks[stack].frame];
        if (frame->module != module)
            break;
        const struct symbol *symbol = symtab_find(functions, frame->address);
        if (symbol)
            return user_of_name(symbol->name);
    }
    return is_glibc(image) ? USER_UNNAMED : USER_OTHER;
}

enum futex_user futex_code_user(struct futex_code *code, const struct image *image,
                                const struct profile *profile, stack_id stack)
{
    uint64_t *known = int_map_slot(&code->by_stack, stack);
    if (!*known)
        *known = (uint64_t)user_of_stack(code, image, profile, stack) + 1;
    return (enum futex_user)(*known - 1);
}

void futex_code_keep_images(struct futex_code *code, const struct int_map *used)
{
    struct int_map kept = {0};
    for (size_t i = 0; i < code->by_image.count; i++) {
        struct int_entry entry = code->by_image.entries[i];
        if (int_map_find(used, entry.key)) {
            *int_map_slot(&kept, entry.key) = entry.value;
        } else {
            struct symtab *functions = (struct symtab *)(uintptr_t)entry.value;
            symtab_free(functions);
            free(functions);
        }
    }
    int_map_free(&code->by_image);
    code->by_image = kept;
}

void futex_code_free(struct futex_code *code)
{
    futex_code_keep_images(code, &(struct int_map){0});
    int_map_free(&code->by_stack);
}
