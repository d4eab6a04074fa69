#include "engine/remote/file_cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/outfile.h"
#include "base/progress.h"
#include "gdb/stub_elf.h"
#include "symbols/elf/files.h"

#define VDSO "[vdso]"

/* Where a file may be had, in the order of trying. */
enum origin {
    FROM_SYSROOT,
    FROM_MAPPING, /* needs privileges, and is sure to be right */
    FROM_PATH,
    FROM_NOWHERE,
};

struct mirrored {
    struct mapping code; /* without its path */
    struct region region;
    enum origin origin;
    int standin; /* -1 if gdb has none */
    bool mapped, verified, wrong;
};

static enum mi_status fetch(struct mirror *mirror, const char *from, const char *name, Elf **elf)
{
    struct progress progress;
    progress_begin(&progress, mirror->show_progress);
    progress_show(&progress, -1, "fetching %s; --sysroot saves this", path_leaf(name));
    int fd = memfd_create("wallprof", MFD_CLOEXEC);
    enum mi_status status = stub_fetch(mirror->stub, from, fd, interrupt_fd());
    *elf = status == MI_OK ? elf_file_read(fd) : NULL;
    close(fd);
    progress_end(&progress);
    return status == MI_ERROR ? MI_OK : status;
}

static enum mi_status obtain(struct mirror *mirror, const struct mapping *code, enum origin origin,
                             Elf **elf)
{
    const char *sysroot = mirror->stub->config->sysroot;
    pid_t pid = mirror->stub->pid;
    enum mi_status status = MI_OK;
    char *path = NULL;
    *elf = NULL;
    if (origin == FROM_SYSROOT && sysroot) {
        path = must_format("%s/%s", sysroot, code->path);
        *elf = elf_file_open(OUR_ROOT, path);
    } else if (origin == FROM_MAPPING) {
        path = must_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, code->start, code->end);
        status = fetch(mirror, path, code->path, elf);
    } else if (origin == FROM_PATH) {
        path = must_format("/proc/%d/root%s", pid, code->path);
        status = fetch(mirror, path, code->path, elf);
    }
    free(path);
    return status;
}

/* Takes over `elf`. Returns false if it cannot be what is mapped there. */
static bool adopt(struct mirror *mirror, struct mirrored *file, const char *path, Elf *elf)
{
    const struct mapping *code = &file->code;
    if (!elf || !elf_file_bias(elf, code->start, code->end, code->offset, &file->region.bias)) {
        elf_file_close(elf);
        return false;
    }
    char *build_id = elf_file_build_id(elf);
    file->region.image = atlas_add_image(&mirror->atlas, path, build_id, elf);
    free(build_id);
    return true;
}

static void unload(struct mirror *mirror, struct mirrored *file)
{
    if (file->standin < 0)
        return;
    mi_console(mirror->stub->gdb, clock_now() + STUB_LIMIT, NULL,
               "remove-symbol-file /proc/%d/fd/%d", getpid(), file->standin);
    close(file->standin);
    file->standin = -1;
}

static enum mi_status load(struct mirror *mirror, struct mirrored *file, const struct mapping *code)
{
    /* gdb reads the vDSO by itself, and mirror_verify() does for us. */
    for (; code->inode && file->origin < FROM_NOWHERE; file->origin++) {
        Elf *elf = NULL;
        enum mi_status status = obtain(mirror, code, file->origin, &elf);
        if (status != MI_OK)
            return status;
        if (!adopt(mirror, file, code->path, elf))
            continue;
        struct error ignored;
        file->standin = standin_create(file->region.image, &ignored);
        status = mi_console(mirror->stub->gdb, clock_now() + STUB_LIMIT, NULL,
                            "add-symbol-file /proc/%d/fd/%d -o %#" PRIx64, getpid(), file->standin,
                            file->region.bias);
        return status == MI_ERROR ? MI_OK : status;
    }
    bool is_vdso = strcmp(code->path, VDSO) == 0;
    file->region.bias = code->start - code->offset;
    file->region.image =
        code->inode || is_vdso ? atlas_add_image(&mirror->atlas, code->path, "", NULL) : NULL;
    file->verified = !is_vdso;
    if (code->inode)
        profile_note(mirror->notes,
                     "%s could not be had, so stacks end in it; give it with --sysroot",
                     code->path);
    return MI_OK;
}

static struct mirrored *find(const struct mirror *mirror, const struct mapping *code)
{
    for (size_t i = 0; i < mirror->file_count; i++) {
        const struct mapping *known = &mirror->files[i].code;
        if (known->start == code->start && known->end == code->end &&
            known->offset == code->offset && mapping_same_file(known, code))
            return &mirror->files[i];
    }
    return NULL;
}

static void drop_unmapped(struct mirror *mirror)
{
    for (size_t i = 0; i < mirror->maps.count; i++) {
        struct mirrored *file = find(mirror, &mirror->maps.mappings[i]);
        if (file)
            file->mapped = true;
    }
    for (size_t i = mirror->file_count; i-- > 0;) {
        struct mirrored *file = &mirror->files[i];
        if (!file->mapped) {
            unload(mirror, file);
            *file = mirror->files[--mirror->file_count];
        }
        file->mapped = false;
    }
}

static enum mi_status keep_in_step(struct mirror *mirror, const struct mapping *code)
{
    struct mirrored *file = find(mirror, code);
    if (file && !file->wrong)
        return MI_OK;
    struct mirrored fresh = {
        .code = *code,
        .region = {.start = code->start,
                   .end = code->end,
                   .offset = code->offset,
                   .executable = true},
        .origin = file ? file->origin + 1 : FROM_SYSROOT,
        .standin = -1,
    };
    fresh.code.path = NULL;
    if (file) {
        unload(mirror, file);
        *file = fresh;
    } else {
        ARRAY_PUSH(mirror->files, mirror->file_count, mirror->file_capacity, fresh);
        file = &mirror->files[mirror->file_count - 1];
    }
    mirror->changed = true;
    return load(mirror, file, code);
}

static void redraw_atlas(struct mirror *mirror)
{
    mirror->atlas.region_count = 0;
    for (size_t i = 0; i < mirror->file_count; i++)
        atlas_add_region(&mirror->atlas, &mirror->files[i].region);
}

enum mi_status mirror_update(struct mirror *mirror)
{
    enum mi_status status =
        stub_read(mirror->stub, &mirror->maps.text, "/proc/%d/maps", mirror->stub->pid);
    if (status != MI_OK || !mirror->maps.text.length)
        return status == MI_OK ? MI_ERROR : status;
    maps_parse(&mirror->maps);
    drop_unmapped(mirror);
    mirror->changed = false;
    for (size_t i = 0; status == MI_OK && i < mirror->maps.count; i++)
        if (mirror->maps.mappings[i].executable)
            status = keep_in_step(mirror, &mirror->maps.mappings[i]);
    redraw_atlas(mirror);
    return status;
}

static void copy_vdso(struct mirror *mirror, struct mirrored *file)
{
    size_t size = (size_t)(file->code.end - file->code.start);
    unsigned char *bytes = stub_memory(mirror->stub, file->code.start, size);
    if (adopt(mirror, file, VDSO, elf_file_adopt(bytes, size)))
        redraw_atlas(mirror);
}

static bool is_in_memory(struct mirror *mirror, const struct region *region)
{
    struct elf_mark mark;
    Elf *elf = region->image->elf;
    if (!elf_file_mark(elf, &mark))
        return false;
    unsigned char *found = stub_memory(mirror->stub, region->bias + mark.address, mark.size);
    bool same = found && memcmp(found, elf_file_bytes(elf, mark.offset, mark.size), mark.size) == 0;
    free(found);
    return same;
}

bool mirror_verify(struct mirror *mirror)
{
    bool right = true;
    for (size_t i = 0; i < mirror->file_count; i++) {
        struct mirrored *file = &mirror->files[i];
        if (file->verified)
            continue;
        file->verified = true;
        if (!file->code.inode)
            copy_vdso(mirror, file);
        else
            file->wrong = file->origin != FROM_MAPPING && !is_in_memory(mirror, &file->region);
        if (file->wrong && file->origin == FROM_SYSROOT)
            profile_note(mirror->notes, "%s in --sysroot is another build, and was not used",
                         file->region.image->path);
        right &= !file->wrong;
    }
    return right;
}

void mirror_free(struct mirror *mirror)
{
    for (size_t i = 0; i < mirror->file_count; i++)
        if (mirror->files[i].standin >= 0)
            close(mirror->files[i].standin);
    free(mirror->files);
    maps_free(&mirror->maps);
    atlas_free(&mirror->atlas);
}
