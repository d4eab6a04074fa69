#include "core/core_modules.h"

#include <stdlib.h>
#include <string.h>

#include "base/outfile.h"
#include "base/text.h"
#include "symbols/elf/files.h"

enum {
    /* A core keeps this much of each ELF file's start, which as a rule has the build id. */
    HEAD_SIZE = 4096,
    LARGEST_VDSO = 1 << 20,
};

struct wanted {
    char *path;
    Elf *head;      /* or NULL */
    char *build_id; /* "" if it is not known */
};

static Elf *elf_in_memory(const struct core_file *core, uint64_t address, size_t limit)
{
    size_t length = 0;
    const unsigned char *bytes = core_file_memory(core, address, &length);
    if (!bytes)
        return NULL;
    length = length < limit ? length : limit;
    return elf_file_adopt(memcpy(must_malloc(length), bytes, length), length);
}

static bool is_wanted(const struct wanted *wanted, Elf *elf)
{
    if (*wanted->build_id) {
        char *build_id = elf_file_build_id(elf);
        bool same = strcmp(build_id, wanted->build_id) == 0;
        free(build_id);
        return same;
    }
    size_t length = 0;
    size_t whole = 0;
    const char *head = wanted->head ? elf_rawfile(wanted->head, &length) : NULL;
    const char *file = elf_rawfile(elf, &whole);
    return !head || memcmp(head, file, length < whole ? length : whole) == 0;
}

static Elf *find_file(const struct wanted *wanted, const struct record_options *options)
{
    const char *sysroot = options->config.sysroot;
    const char *folder = options->debug_dir;
    char *paths[] = {
        sysroot ? must_format("%s/%s", sysroot, wanted->path) : NULL,
        must_strdup(wanted->path),
        folder ? must_format("%s/%s", folder, wanted->path) : NULL,
        folder ? must_format("%s/%s", folder, path_leaf(wanted->path)) : NULL,
        folder && *wanted->build_id
            ? must_format("%s/.build-id/%.2s/%s", folder, wanted->build_id, wanted->build_id + 2)
            : NULL,
    };
    Elf *elf = NULL;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (!elf && paths[i] && (elf = elf_file_open(OUR_ROOT, paths[i])) &&
            !is_wanted(wanted, elf)) {
            elf_file_close(elf);
            elf = NULL;
        }
        free(paths[i]);
    }
    return elf;
}

static uint64_t bias_of(Elf *elf, uint64_t start)
{
    GElf_Phdr first;
    return elf_file_segment(elf, PT_LOAD, &first) ? start - (first.p_vaddr - first.p_offset)
                                                  : start;
}

static void add_module(const struct core_file *core, const struct mapping *span,
                       const struct record_options *options, struct atlas *atlas,
                       struct profile *notes)
{
    static const char deleted[] = " (deleted)";
    size_t length =
        strlen(span->path) - (text_ends_with(span->path, deleted) ? strlen(deleted) : 0);
    struct wanted wanted = {.path = must_strndup(span->path, length),
                            .head = elf_in_memory(core, span->start, HEAD_SIZE)};
    wanted.build_id = wanted.head ? elf_file_build_id(wanted.head) : must_strdup("");

    size_t kept = 0;
    bool is_data = !wanted.head && core_file_memory(core, span->start, &kept);
    Elf *elf = is_data ? NULL : find_file(&wanted, options);
    if (elf && !wanted.head)
        profile_note(notes,
                     "the core has no build ids, so the files here may not be the process's");
    if (elf || wanted.head) {
        char *build_id = elf_file_build_id(elf ? elf : wanted.head);
        atlas_add_region(atlas, &(struct region){
                                    .start = span->start,
                                    .end = span->end,
                                    .executable = true,
                                    .bias = bias_of(elf ? elf : wanted.head, span->start),
                                    .image = atlas_add_image(atlas, wanted.path, build_id, elf),
                                });
        free(build_id);
    }
    elf_file_close(wanted.head);
    free(wanted.build_id);
    free(wanted.path);
}

static void add_vdso(const struct core_file *core, struct atlas *atlas)
{
    Elf *elf = core->vdso ? elf_in_memory(core, core->vdso, LARGEST_VDSO) : NULL;
    if (!elf)
        return;
    size_t size = 0;
    elf_rawfile(elf, &size);
    char *build_id = elf_file_build_id(elf);
    atlas_add_region(atlas,
                     &(struct region){.start = core->vdso,
                                      .end = core->vdso + size,
                                      .executable = true,
                                      .bias = bias_of(elf, core->vdso),
                                      .image = atlas_add_image(atlas, "[vdso]", build_id, elf)});
    free(build_id);
}

void core_modules_find(const struct core_file *core, const struct record_options *options,
                       struct atlas *atlas, struct profile *notes)
{
    for (size_t i = 0; i < core->mapping_count;) {
        struct mapping span = core->mappings[i++];
        for (; i < core->mapping_count && strcmp(core->mappings[i].path, span.path) == 0; i++)
            span.end = core->mappings[i].end;
        if (span.offset == 0)
            add_module(core, &span, options, atlas, notes);
    }
    add_vdso(core, atlas);

    /* Code that no file backs, such as a JIT's. */
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(core->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            !atlas_find(atlas, segment.p_vaddr))
            atlas_add_region(atlas, &(struct region){.start = segment.p_vaddr,
                                                     .end = segment.p_vaddr + segment.p_memsz,
                                                     .executable = true});
}
