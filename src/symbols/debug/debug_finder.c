#include "symbols/debug/debug_finder.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/outfile.h"
#include "symbols/dwarf/dwarf_file.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/files.h"
#include "symbols/elf/section_reader.h"

#define SYSTEM_FOLDER "/usr/lib/debug"
#define ANNOUNCE_DELAY SECOND /* before a download is announced */

enum {
    LARGE_FILE_SIZE = 16 << 20
};

/* How much a candidate file tells, in rising order. */
enum rank {
    RANK_NOTHING,
    RANK_EXPORTS,
    RANK_SYMBOLS,
    RANK_DWARF,
};

struct search {
    struct debug_finder *finder;
    int root;
    const char *build_id; /* "" leaves only the link's checksum to go by */
    const char *link;     /* a file name, or NULL */
    GElf_Word checksum;
    bool shared; /* dwz's file may hold strings alone */

    struct debug_file best;
    enum rank rank;
    enum dwarf_status status;
};

void debug_finder_free(struct debug_finder *finder)
{
    debug_folder_free(&finder->listing);
    if (finder->client)
        debug_client_close(finder->client);
}

void debug_finder_forget_listing(struct debug_finder *finder)
{
    if (finder->listing.cut_short)
        return;
    debug_folder_free(&finder->listing);
    finder->listed = false;
}

void debug_file_close(struct debug_file *file)
{
    elf_file_close(file->elf);
    free(file->path);
    *file = (struct debug_file){0};
}

static bool matches_module(const struct search *search, Elf *elf)
{
    char *build_id = elf_file_build_id(elf);
    bool by_id = *search->build_id && *build_id, same = strcmp(build_id, search->build_id) == 0;
    free(build_id);
    if (by_id || !search->link || search->shared)
        return by_id && same;
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    return crc32_z(0, (const Bytef *)bytes, size) == search->checksum;
}

static enum rank rank_of(const struct search *search, Elf *elf)
{
    if (search->shared || dwarf_file_size(elf))
        return RANK_DWARF;
    return elf_file_section(elf, ".symtab", NULL) ? RANK_SYMBOLS : RANK_EXPORTS;
}

static bool has_best_rank(const struct search *search)
{
    return search->rank == RANK_DWARF;
}

/* Takes over `elf`, which may be NULL. */
static void consider(struct search *search, Elf *elf, const char *path)
{
    enum rank rank = elf ? rank_of(search, elf) : RANK_NOTHING;
    if (rank <= search->rank || !matches_module(search, elf)) {
        elf_file_close(elf);
        return;
    }
    debug_file_close(&search->best);
    search->best = (struct debug_file){.elf = elf, .path = path ? must_strdup(path) : NULL};
    search->rank = rank;
}

/* The section headers come last in a file, so one that was cut short has none. */
static bool is_cut_short(Elf *elf)
{
    GElf_Ehdr header;
    return gelf_getehdr(elf, &header) && header.e_shoff &&
           !elf_file_bytes(elf, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize);
}

/* Under a limit on address space, mapping a large file can leave too little for its symbols. */
static bool leaves_room(Elf *elf)
{
    size_t size = 0;
    elf_rawfile(elf, &size);
    return size < LARGE_FILE_SIZE || dwarf_memory_allows(0);
}

/* Takes over `fd`, which may be negative. */
static void consider_file(struct search *search, int fd, const char *path)
{
    if (fd < 0)
        return;
    errno = 0;
    Elf *elf = elf_file_read(fd);
    bool fits = elf ? leaves_room(elf) : errno != ENOMEM;
    close(fd);
    if (!fits) {
        search->status = DWARF_NO_MEMORY;
        elf_file_close(elf);
        return;
    }
    if (elf && is_cut_short(elf))
        search->status = DWARF_DAMAGED;
    consider(search, elf, path);
}

static struct debug_file search_result(struct search *search)
{
    search->best.status = has_best_rank(search) ? DWARF_OK : search->status;
    return search->best;
}

/* Tries a path in `root`, and then in our own. */
PRINTF_LIKE(3, 4) static void try_path(struct search *search, int root, const char *format, ...)
{
    char *path = FORMAT_ARGUMENTS(format);
    if (root != OUR_ROOT && !has_best_rank(search))
        consider_file(search, file_open_regular(root, path), path);
    if (!has_best_rank(search))
        consider_file(search, file_open_regular(OUR_ROOT, path), path);
    free(path);
}

/* A profile that was read from a file can hold any text as a build id. */
static bool has_build_id(const struct search *search)
{
    size_t length = strlen(search->build_id);
    return length > 2 && strspn(search->build_id, "0123456789abcdef") == length;
}

static void try_build_id_trees(struct search *search)
{
    const char *id = search->build_id, *folder = search->finder->folder;
    if (!has_build_id(search))
        return;
    if (folder) {
        try_path(search, OUR_ROOT, "%s/.build-id/%.2s/%s.debug", folder, id, id + 2);
        try_path(search, OUR_ROOT, "%s" SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", folder, id,
                 id + 2);
    }
    try_path(search, search->root, SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
}

/* Empty if the user has named no folder. */
static const struct debug_folder *listing_of(struct debug_finder *finder)
{
    if (finder->folder && !finder->listed) {
        finder->listed = true;
        finder->listing = debug_folder_scan(finder->folder);
        if (finder->listing.cut_short && !finder->quiet)
            message("%s holds too many files, and is searched only in part", finder->folder);
    }
    return &finder->listing;
}

static void try_whole_folder(struct search *search)
{
    if (has_best_rank(search))
        return;
    const struct debug_folder *listing = listing_of(search->finder);
    for (size_t i = 0; i < listing->count; i++) {
        const struct folder_file *file = &listing->files[i];
        if ((*file->build_id && strcmp(file->build_id, search->build_id) == 0) ||
            (search->link && strcmp(path_leaf(file->path), search->link) == 0))
            try_path(search, OUR_ROOT, "%s", file->path);
    }
}

static void announce_if_slow(void *context)
{
    struct debug_finder *finder = context;
    if (finder->unannounced && clock_now() > finder->announce_at) {
        message("fetching the debug info of %s from DEBUGINFOD_URLS", finder->unannounced);
        finder->unannounced = NULL;
    }
}

static bool open_client(struct debug_finder *finder)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[strspn(urls, " ")])
        return false;
    struct error error;
    finder->client = debug_client_open(announce_if_slow, finder, &error);
    if (!finder->client && !finder->quiet)
        message("DEBUGINFOD_URLS is set, but %s", error.cause);
    return finder->client;
}

static bool is_network_failure(int code)
{
    return code == ECONNREFUSED || code == EHOSTUNREACH || code == ETIME || code == ETIMEDOUT ||
           code == ENETUNREACH;
}

static void report_failure(int code, const char *name)
{
    if (is_network_failure(code))
        message("cannot reach the servers in DEBUGINFOD_URLS: %s", strerror(code));
    else if (code == ECANCELED)
        message("the debuginfod client was interrupted or cannot run, so nothing more is fetched");
    else
        message("cannot fetch the debug info of %s: %s", name, strerror(code));
}

/* `name` is for messages. */
static void try_servers(struct search *search, const char *name)
{
    struct debug_finder *finder = search->finder;
    if (!finder->use_servers || has_best_rank(search) || !has_build_id(search))
        return;
    if (!finder->client && !open_client(finder)) {
        finder->use_servers = false;
        return;
    }
    finder->unannounced = finder->quiet ? NULL : name;
    finder->announce_at = clock_now() + ANNOUNCE_DELAY;
    int fd = debug_client_fetch(finder->client, search->build_id);
    /* Each module would wait out the same timeout, or need a Ctrl-C of its own. */
    finder->use_servers = !is_network_failure(-fd) && fd != -ECANCELED;
    if (fd < 0 && fd != -ENOENT && !finder->quiet)
        report_failure(-fd, name);
    consider_file(search, fd, NULL);
}

struct debug_file debug_finder_find(struct debug_finder *finder, int root, const char *path,
                                    const char *build_id, Elf *binary)
{
    struct search search = {.finder = finder, .root = root, .build_id = build_id};
    search.link = binary ? dwelf_elf_gnu_debuglink(binary, &search.checksum) : NULL;
    try_build_id_trees(&search);
    if (search.link) {
        char *folder = path_folder(path);
        try_path(&search, root, "%s/%s", folder, search.link);
        try_path(&search, root, "%s/.debug/%s", folder, search.link);
        try_path(&search, root, SYSTEM_FOLDER "%s/%s", folder, search.link);
        free(folder);
    }
    if (!binary && *path == '/')
        try_path(&search, OUR_ROOT, "%s", path);
    try_whole_folder(&search);
    try_servers(&search, path_leaf(path));
    return search_result(&search);
}

struct debug_file debug_finder_find_shared(struct debug_finder *finder, int root, Elf *elf,
                                           const char *path)
{
    /* The section holds a path and then a build id. */
    Elf_Scn *section = elf_file_section(elf, ".gnu_debugaltlink", NULL);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    const char *link = data ? data->d_buf : NULL;
    const char *end = link ? memchr(link, 0, data->d_size) : NULL;
    if (!end)
        return (struct debug_file){0};
    char *build_id = build_id_text(end + 1, data->d_size - (size_t)(end + 1 - link));

    struct search search = {.finder = finder, .root = root, .build_id = build_id, .shared = true};
    try_build_id_trees(&search);
    if (*link == '/') {
        try_path(&search, root, "%s", link);
    } else if (path) {
        char *folder = path_folder(path);
        try_path(&search, root, "%s/%s", folder, link);
        free(folder);
    }
    /* A relative path counts from the real file, to which .build-id may hold only a link. */
    try_path(&search, root, SYSTEM_FOLDER "/.dwz/%s", path_leaf(link));
    try_whole_folder(&search);
    try_servers(&search, path_leaf(link));
    free(build_id);
    return search_result(&search);
}

/* Opens PREFIX + PATH + ".dwp" in the target's root, or else in ours. */
static int open_package(int root, const char *prefix, const char *path)
{
    char *package = must_format("%s%s.dwp", prefix, path);
    int fd = root != OUR_ROOT ? file_open_regular(root, package) : -1;
    if (fd < 0)
        fd = file_open_regular(OUR_ROOT, package);
    free(package);
    return fd;
}

int debug_finder_find_package(struct debug_finder *finder, int root, Elf *elf, const char *path,
                              const char *debug_path)
{
    /* Split DWARF keeps its addresses there. */
    if (!stored_section_find(elf, ".debug_addr").size)
        return -1;
    int fd = -1;
    char *name = must_format("%s.dwp", path_leaf(path));
    const struct debug_folder *listing = listing_of(finder);
    for (size_t i = 0; i < listing->count && fd < 0; i++)
        if (strcmp(path_leaf(listing->files[i].path), name) == 0)
            fd = file_open_regular(OUR_ROOT, listing->files[i].path);
    free(name);
    if (fd < 0 && debug_path)
        fd = open_package(root, "", debug_path);
    if (fd < 0)
        fd = open_package(root, "", path);
    return fd < 0 ? open_package(root, SYSTEM_FOLDER, path) : fd;
}
