/* The archive of a bundle. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <archive.h>
#include <archive_entry.h>
#include <cmocka.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bundle/archive.h"

/* Past what a plain tar header can count. */
#define CORE_SIZE (INT64_C(9) << 30)
#define MARK_AT (CORE_SIZE - (1 << 20))

/* Packs a core that is all zeros but for two words. Returns the archive, or -1. */
static int pack_core(int wake_fd, struct error *error)
{
    int core = memfd_create("core", MFD_CLOEXEC);
    assert_int_equal(ftruncate(core, CORE_SIZE), 0);
    assert_int_equal(pwrite(core, "head", 4, 0), 4);
    assert_int_equal(pwrite(core, "mark", 4, MARK_AT), 4);

    char *path = must_format("/proc/self/fd/%d", core);
    struct archive_job job = {
        .fd = memfd_create("archive", MFD_CLOEXEC),
        .name = "case.tar",
        .core_name = "core.1",
        .core_path = path,
        .wake_fd = wake_fd,
        .progress = &(struct progress){.fd = -1},
    };
    bool packed = archive_pack(&job, error);
    free(path);
    close(core);
    if (!packed)
        close(job.fd);
    return packed ? job.fd : -1;
}

static void a_core_past_8_gib_is_stored_sparse(void **state)
{
    (void)state;
    struct error error;
    int fd = pack_core(-1, &error);
    assert_in_range(lseek(fd, 0, SEEK_END), 1, 1 << 20);
    lseek(fd, 0, SEEK_SET);

    struct archive *archive = archive_read_new();
    struct archive_entry *entry = NULL;
    archive_read_support_format_tar(archive);
    assert_int_equal(archive_read_open_fd(archive, fd, 1 << 20), ARCHIVE_OK);
    assert_int_equal(archive_read_next_header(archive, &entry), ARCHIVE_OK);
    assert_string_equal(archive_entry_pathname(entry), "core.1");
    assert_true(archive_entry_size(entry) == CORE_SIZE);

    int words = 0;
    const void *block = NULL;
    size_t length = 0;
    for (la_int64_t at = 0; archive_read_data_block(archive, &block, &length, &at) == ARCHIVE_OK;) {
        if (length && (at == 0 || at == MARK_AT)) {
            assert_memory_equal(block, at ? "mark" : "head", 4);
            words++;
        }
    }
    assert_int_equal(words, 2);
    archive_read_free(archive);
    close(fd);
}

static void it_gives_up_when_woken(void **state)
{
    (void)state;
    struct error error;
    int wake_fd = eventfd(1, EFD_CLOEXEC);
    assert_int_equal(pack_core(wake_fd, &error), -1);
    assert_string_equal(error.cause, "interrupted");
    close(wake_fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_core_past_8_gib_is_stored_sparse),
        cmocka_unit_test(it_gives_up_when_woken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
