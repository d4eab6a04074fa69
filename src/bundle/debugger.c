#include "bundle/debugger.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/io.h"
#include "base/outfile.h"
#include "base/text.h"
#include "gdb/launch.h"
#include "symbols/elf/files.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

struct watch {
    struct progress *progress;
    const char *doing;
    pid_t gdb;
    int done_fd;
};

/* mi_console() cannot be woken, so this shows the progress and answers Ctrl-C meanwhile. */
static void *keep_watch(void *context)
{
    const struct watch *watch = context;
    int64_t start = clock_now();
    while (!clock_wait(clock_now() + 50 * MILLISECOND, watch->done_fd)) {
        if (interrupt_wants_stop())
            kill(watch->gdb, SIGKILL);
        progress_show(watch->progress, -1, "%s, %.0f s", watch->doing,
                      clock_seconds(clock_now() - start));
    }
    return NULL;
}

bool debugger_run(struct debugger *debugger, const char *command, const char *doing,
                  int64_t deadline, struct buffer *text, struct error *error)
{
    struct mi_connection *gdb = debugger->session.gdb;
    struct watch watch = {&debugger->owner->progress, doing, mi_pid(gdb), eventfd(0, EFD_CLOEXEC)};
    pthread_t thread;
    bool watched = watch.done_fd >= 0 && pthread_create(&thread, NULL, keep_watch, &watch) == 0;
    char *printed = NULL;
    enum mi_status status = mi_console(gdb, deadline, &printed, "%s", command);
    if (watched) {
        eventfd_write(watch.done_fd, 1);
        pthread_join(thread, NULL);
    }
    close(watch.done_fd);
    if (text && printed)
        buffer_append_text(text, printed);
    free(printed);

    if (interrupt_wants_stop())
        return error_set(error, "wallprof was interrupted");
    if (status == MI_TIMEOUT)
        return error_set(error, "%s, and ran out of time", doing);
    return status == MI_OK || error_set(error, "%s: %s", doing, mi_message(gdb));
}

static bool is_same_file(const struct image *image)
{
    Elf *elf = elf_file_open(OUR_ROOT, image->path);
    char *build_id = elf ? elf_file_build_id(elf) : NULL;
    bool same = build_id && *build_id && strcmp(build_id, image->build_id) == 0;
    free(build_id);
    elf_file_close(elf);
    return same;
}

/* gdb resolves /proc/PID/root to "/", and would then read our file in place of a container's. So
 * whatever is not plainly the same here is copied. Returns NULL on failure. */
static char *path_for_gdb(const struct support_case *owner, const struct image *image,
                          struct error *error)
{
    if (is_same_file(image))
        return must_strdup(image->path);
    char *name = must_format("%p-%.100s", (const void *)image, path_leaf(image->path));
    size_t size = 0;
    const char *bytes = elf_rawfile(image->elf, &size);
    int fd = case_create(owner, name, error);
    bool copied = fd >= 0 && (write_fully(fd, bytes, size) ||
                              error_errno(error, "cannot copy %s for gdb", image->path));
    char *path = copied ? case_path(owner, name) : NULL;
    if (fd >= 0)
        close(fd);
    free(name);
    return path;
}

/* The folder in which gdb is to look for a module's debug file. The caller frees it. */
static char *debug_folder(struct debugger *debugger, const struct image *image, uint64_t largest)
{
    const char *chosen = debugger->owner->order->record->debug_dir;
    char *theirs = must_format("/proc/%d/root" SYSTEM_DEBUG_DIR, debugger->owner->pid);
    const char *folders[] = {chosen, SYSTEM_DEBUG_DIR, theirs};
    const char *found = NULL;
    struct stat status = {0};
    for (size_t i = 0; i < COUNT_OF(folders) && !found && strlen(image->build_id) > 2; i++) {
        if (!folders[i])
            continue;
        char *path = must_format("%s/.build-id/%.2s/%s.debug", folders[i], image->build_id,
                                 image->build_id + 2);
        found = stat(path, &status) == 0 ? folders[i] : NULL;
        free(path);
    }
    if (found && (uint64_t)status.st_size > largest) {
        struct buffer *names = &debugger->without_debug_info;
        buffer_printf(names, "%s%s", names->length ? ", " : "", path_leaf(image->path));
        found = NULL;
    }
    char *folder = must_strdup(found ? found : "/dev/null");
    free(theirs);
    return folder;
}

static bool load(struct debugger *debugger, const struct region *region, uint64_t largest,
                 int64_t deadline, struct error *error)
{
    char *path = path_for_gdb(debugger->owner, region->image, error);
    if (!path)
        return false;
    char *folder = debug_folder(debugger, region->image, largest);
    mi_console(debugger->session.gdb, deadline, NULL, "set debug-file-directory %s", folder);

    struct buffer command = {0};
    buffer_append_text(&command, "add-symbol-file \"");
    for (const char *at = path; *at; at++)
        buffer_printf(&command, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
    buffer_printf(&command, "\" -o %#" PRIx64, region->bias);
    char *doing = must_format("gdb is reading %s", path_leaf(region->image->path));
    /* A file that gdb refuses only costs its names. */
    bool going = debugger_run(debugger, command.data, doing, deadline, NULL, error) ||
                 (!interrupt_wants_stop() && clock_now() < deadline);
    free(doing);
    buffer_free(&command);
    free(folder);
    free(path);
    return going;
}

/* gdb reads a source file's debug info when it first meets an address in it. Showing it those
 * that the profile met moves most of that out of the pause. */
static bool warm_up(struct debugger *debugger, const struct region *region, int64_t deadline,
                    struct error *error)
{
    const struct profile *profile = debugger->owner->profile;
    struct int_map seen = {0};
    for (frame_id id = 1; id < profile->frame_count && !interrupt_wants_stop(); id++) {
        const struct frame *frame = &profile->frames[id];
        if (strcmp(profile_text(profile, profile->modules[frame->module].path),
                   region->image->path) != 0 ||
            (*int_map_slot(&seen, frame->address >> 8))++)
            continue;
        progress_show(&debugger->owner->progress, -1, "gdb is reading %s",
                      path_leaf(region->image->path));
        if (mi_console(debugger->session.gdb, deadline, NULL, "info line *%#" PRIx64,
                       frame->address + region->bias) == MI_TIMEOUT)
            break;
    }
    int_map_free(&seen);
    return clock_now() < deadline ||
           error_set(error, "gdb ran out of time over the debug info of %s", region->image->path);
}

static bool is_of_a_file(const struct region *region)
{
    return region->image->elf && strcmp(region->image->path, "[vdso]") != 0;
}

static bool load_all(struct debugger *debugger, uint64_t largest, int64_t deadline,
                     struct error *error)
{
    struct address_space *space = recorder_space(debugger->owner->recorder);
    address_space_refresh(space);
    struct module_choice chosen = modules_choose(space);
    bool going = true;
    for (size_t i = 0; going && i < chosen.count; i++) {
        const struct region *region = &chosen.regions[i];
        going = !is_of_a_file(region) ||
                (load(debugger, region, largest, deadline, error) &&
                 (debugger->owner->core || warm_up(debugger, region, deadline, error)));
    }
    free(chosen.regions);
    if (going)
        mi_console(debugger->session.gdb, deadline, NULL, "set debug-file-directory /dev/null");
    return going;
}

/* If memory runs out, the kernel is to take gdb and not the target. */
static void offer_to_oom_killer(pid_t gdb)
{
    char *path = must_format("/proc/%d/oom_score_adj", gdb);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd >= 0) {
        write_fully(fd, "1000", 4);
        close(fd);
    }
    free(path);
}

bool debugger_open(struct debugger *debugger, struct support_case *owner, uint64_t largest,
                   int64_t deadline, struct error *error)
{
    const char *program = gdb_program(owner->order->record->config.gdb_path);
    *debugger = (struct debugger){.owner = owner};
    collector_init(&debugger->collector, owner->pid, address_space_open(0),
                   &(struct thread_filter){0}, 0);
    if (!session_open(&debugger->session, program, owner->pid, &debugger->collector, error))
        return false;

    struct mi_connection *gdb = debugger->session.gdb;
    offer_to_oom_killer(mi_pid(gdb));
    char *version = NULL;
    if (!owner->gdb_version && mi_console(gdb, deadline, &version, "show version") == MI_OK)
        owner->gdb_version = must_strndup(version, strcspn(version, "\n"));
    free(version);
    mi_console(gdb, deadline, NULL, "set print frame-arguments scalars");
    mi_console(gdb, deadline, NULL, "set width 0");
    return load_all(debugger, largest, deadline, error);
}

void debugger_close(struct debugger *debugger)
{
    session_close(&debugger->session);
    collector_free(&debugger->collector);
    buffer_free(&debugger->without_debug_info);
}
