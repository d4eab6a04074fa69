/* Slices with addresses of this very program are named, and compared with an ordinary naming. */
#include <dirent.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/random.h"
#include "symbols/elf/files.h"
#include "symbols/slice_namer.h"
#include "symbols/space/live_space.h"

enum {
    SLICE = 1000000,
    SPAN = 3 * SLICE,
};

static const struct symbolizer_options options = {.quiet = true};

struct fixture {
    struct source_sender *sender;
    struct slice_namer *namer;
    struct image_cache images;
    struct address_space *space;
    int64_t now;
    uint64_t seed;
};

static int set_up(void **state)
{
    unsetenv("DEBUGINFOD_URLS");
    struct fixture *fixture = *state = must_calloc(1, sizeof *fixture);
    fixture->namer = slice_namer_new(&options, SPAN);
    fixture->sender = source_sender_new();
    fixture->space = live_space_open(&fixture->images, getpid());
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    slice_namer_free(fixture->namer);
    source_sender_free(fixture->sender);
    address_space_close(fixture->space);
    image_cache_free(&fixture->images);
    free(fixture);
    return 0;
}

/* Split off `split`, as gcc would name it. */
void split(void);
void split_part(void) __asm__("split.part.0");
static volatile int counter;

__attribute__((noinline)) void split_part(void)
{
    counter += 2;
}

__attribute__((noinline)) void split(void)
{
    split_part();
    counter++;
}

static struct profile *new_slice(struct fixture *fixture)
{
    struct profile *slice = profile_new(HAS_THREADS);
    slice->meta.offset = fixture->now;
    slice->meta.duration = SLICE;
    fixture->now += SLICE;
    profile_add_thread(slice, "main", 0, 1);
    return slice;
}

static stack_id push(struct profile *slice, stack_id stack, const struct image *image,
                     struct frame frame)
{
    frame.module =
        profile_module(slice, &(struct module){.path = profile_intern(slice, image->path),
                                               .build_id = profile_intern(slice, image->build_id)});
    return profile_stack(slice, stack, profile_frame(slice, &frame));
}

static const struct region *region_of(const struct fixture *fixture, uintptr_t address)
{
    const struct region *region = address_space_find(fixture->space, address);
    assert_non_null(region);
    return region;
}

static stack_id push_code(const struct fixture *fixture, struct profile *slice, stack_id stack,
                          uintptr_t address)
{
    const struct region *region = region_of(fixture, address);
    return push(slice, stack, region->image, (struct frame){.address = address - region->bias});
}

static void add_stack(struct profile *slice, stack_id stack)
{
    profile_add_run(slice, 0, &(struct run){.activity.stack = stack, .weight = 1});
}

static void add_random_stacks(struct fixture *fixture, struct profile *slice,
                              const struct region *region, int count)
{
    for (; count; count--) {
        stack_id stack = 0;
        for (int depth = 0; depth < 3; depth++)
            stack = push_code(fixture, slice, stack,
                              region->start +
                                  random_next(&fixture->seed) % (region->end - region->start));
        add_stack(slice, stack);
    }
}

static struct symbol_sources *sources_of(struct fixture *fixture, const struct profile *slice)
{
    return symbol_sources_take(slice, &fixture->images, &fixture->space, 1);
}

static struct profile *name_slice(struct fixture *fixture, const struct profile *slice)
{
    struct packet packet = {0};
    source_sender_pack(fixture->sender, slice, sources_of(fixture, slice), &packet);
    struct profile *named = slice_namer_name(fixture->namer, slice, &packet);
    assert_int_equal(packet.bytes_taken, packet.bytes.length);
    packet_free(&packet);
    return named;
}

static struct profile *await_detail(struct fixture *fixture)
{
    struct profile *answer;
    while (!(answer = slice_namer_take_detail(fixture->namer)))
        assert_true(clock_wait(clock_now() + 120 * SECOND, slice_namer_fd(fixture->namer)));
    return answer;
}

static struct profile *with_detail(struct fixture *fixture, const struct profile *named)
{
    slice_namer_request_detail(fixture->namer, named);
    return await_detail(fixture);
}

/* Frees the profile. The caller frees the text. */
static char *take_stacks(struct profile *profile)
{
    struct buffer text = {0};
    for (size_t i = 0; i < profile->threads->run_count; i++) {
        for (stack_id id = profile->threads->runs[i].activity.stack; id;
             id = profile->stacks[id].parent) {
            const struct frame *frame = &profile->frames[profile->stacks[id].frame];
            buffer_printf(&text, "%s %s:%u %x;", profile_text(profile, frame->name),
                          profile_text(profile, frame->file), frame->line, frame->flags);
        }
        buffer_append_char(&text, '\n');
    }
    profile_free(profile);
    return buffer_take(&text);
}

/* Frees both. */
static void assert_same_stacks(struct profile *actual, struct profile *expected)
{
    char *got = take_stacks(actual), *wanted = take_stacks(expected);
    for (char *rest = got, *wanted_rest = wanted; rest || wanted_rest;) {
        assert_true(rest && wanted_rest);
        assert_string_equal(strsep(&rest, "\n"), strsep(&wanted_rest, "\n"));
    }
    free(got);
    free(wanted);
}

static void gives_the_names_of_an_ordinary_recording(void **state)
{
    struct fixture *fixture = *state;
    const struct region *own = region_of(fixture, (uintptr_t)split);
    for (int window = 0; window < 3; window++) {
        struct profile *slice = new_slice(fixture);
        for (size_t i = 0; i < fixture->space->region_count; i++) {
            const struct region *region = &fixture->space->regions[i];
            if (region->image &&
                (region == own || strstr(region->path, "/libc.") || region->image->from_memory))
                add_random_stacks(fixture, slice, region, 20);
        }
        /* Only the inner `split` gives way to its part. */
        stack_id twice = push_code(fixture, slice, 0, (uintptr_t)split);
        twice = push_code(fixture, slice, twice, (uintptr_t)split);
        add_stack(slice, push_code(fixture, slice, twice, (uintptr_t)split_part));
        struct frame variable = {.address = (uintptr_t)&counter - own->bias, .flags = FRAME_DATA};
        add_stack(slice, push(slice, 0, own->image, variable));

        struct profile *named = name_slice(fixture, slice), *detailed = with_detail(fixture, named);
        assert_true(named->traits & NAMING_UNFINISHED);
        assert_false(detailed->traits & NAMING_UNFINISHED);
        assert_same_stacks(detailed, symbolize(&options, slice, sources_of(fixture, slice)));
        profile_free(named);
        profile_free(slice);
    }
}

static int count_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void pass_time(struct fixture *fixture, int slices)
{
    for (; slices; slices--) {
        struct profile *slice = new_slice(fixture);
        profile_free(name_slice(fixture, slice));
        profile_free(slice);
    }
}

/* Returns the name of the one frame of a new slice. The caller frees it. */
static char *name_address(struct fixture *fixture, const struct image *image, uint64_t address)
{
    struct profile *slice = new_slice(fixture);
    add_stack(slice, push(slice, 0, image, (struct frame){.address = address}));
    struct profile *named = name_slice(fixture, slice);
    char *name = must_strdup(profile_text(named, named->frames[1].name));
    profile_free(named);
    profile_free(slice);
    return name;
}

/* At a path where no file is, so that only what was sent can name it. */
static struct image *own_image_at(const char *path)
{
    int fd = file_open_regular(OUR_ROOT, "/proc/self/exe");
    struct image *image = image_new(path, NULL, elf_file_read(fd));
    image->fd = fd;
    return image;
}

static void a_module_comes_back_after_any_pause_and_is_then_let_go(void **state)
{
    struct fixture *fixture = *state;
    uint64_t address = (uintptr_t)split - region_of(fixture, (uintptr_t)split)->bias;
    const struct image *image = image_cache_add(&fixture->images, own_image_at("/gone"));
    int before = count_descriptors();
    for (int pause = 0; pause < 8; pause++) {
        pass_time(fixture, pause);
        char *name = name_address(fixture, image, address);
        assert_string_equal(name, "split");
        free(name);
    }
    pass_time(fixture, SPAN / SLICE);
    assert_true(count_descriptors() > before);
    pass_time(fixture, 2);
    assert_int_equal(count_descriptors(), before);
}

/* Returns whether the namer has the file long after its last slice. */
static bool keeps_large_file(struct fixture *fixture, bool is_deleted, int64_t pause)
{
    char path[] = "/tmp/wallprof-test.XXXXXX";
    int fd = mkstemp(path);
    const struct image *own = region_of(fixture, (uintptr_t)split)->image;
    assert_true(write_fully(fd, own->bytes, own->size));
    assert_int_equal(ftruncate(fd, (off_t)own->size + (2 << 20)), 0);
    struct image *image = image_new(path, NULL, elf_file_read(fd));
    image->fd = fd;
    int before = count_descriptors();

    struct profile *slice = new_slice(fixture);
    add_stack(slice, push(slice, 0, image_cache_add(&fixture->images, image), (struct frame){0}));
    struct profile *named = name_slice(fixture, slice);
    profile_free(with_detail(fixture, named));
    profile_free(named);
    profile_free(slice);
    if (is_deleted)
        unlink(path);
    fixture->now += pause;
    pass_time(fixture, 1);
    bool keeps = count_descriptors() > before;
    unlink(path);
    pass_time(fixture, 1);
    return keeps;
}

static void a_large_module_outlasts_the_span_unless_it_is_deleted(void **state)
{
    assert_true(keeps_large_file(*state, false, INT64_C(600) * SLICE));
    assert_false(keeps_large_file(*state, true, SPAN + SLICE));
    assert_false(keeps_large_file(*state, false, INT64_C(7200) * SLICE));
}

static pid_t only_child(void)
{
    struct buffer text = {0};
    if (!buffer_read_file(&text, "/proc/thread-self/children"))
        skip();
    pid_t child = (pid_t)strtol(buffer_text(&text), NULL, 10);
    buffer_free(&text);
    assert_true(child > 0);
    return child;
}

/* Too large for a socket's buffer. */
static struct profile *large_named_slice(struct fixture *fixture)
{
    struct profile *slice = new_slice(fixture);
    stack_id stack = 0;
    for (int i = 0; i < 100000; i++)
        stack = push_code(fixture, slice, stack, (uintptr_t)split);
    add_stack(slice, stack);
    struct profile *named = name_slice(fixture, slice);
    profile_free(slice);
    return named;
}

static void no_call_waits_for_the_reader_and_waiting_files_keep_their_modules(void **state)
{
    struct fixture *fixture = *state;
    struct profile *named = large_named_slice(fixture);
    pid_t reader = only_child();
    kill(reader, SIGSTOP);
    slice_namer_request_detail(fixture->namer, named);
    assert_null(slice_namer_take_detail(fixture->namer));
    int before = count_descriptors();
    pass_time(fixture, 10);
    assert_int_equal(count_descriptors(), before);
    kill(reader, SIGCONT);
    struct profile *detailed = await_detail(fixture);
    assert_false(detailed->traits & NAMING_UNFINISHED);
    assert_true(detailed->stack_count >= named->stack_count);
    profile_free(detailed);
    profile_free(named);
}

static void a_dead_reader_leaves_the_names_of_symbols(void **state)
{
    struct fixture *fixture = *state;
    for (int window = 0; window < 2; window++) {
        struct profile *named = large_named_slice(fixture);
        slice_namer_request_detail(fixture->namer, named);
        if (window == 0)
            kill(only_child(), SIGKILL);
        struct profile *answer = await_detail(fixture);
        assert_true(answer->traits & NAMING_UNFINISHED);
        assert_same_stacks(answer, named);
    }
    assert_int_equal(slice_namer_fd(fixture->namer), -1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(gives_the_names_of_an_ordinary_recording),
        TEST(a_module_comes_back_after_any_pause_and_is_then_let_go),
        TEST(a_large_module_outlasts_the_span_unless_it_is_deleted),
        TEST(no_call_waits_for_the_reader_and_waiting_files_keep_their_modules),
        TEST(a_dead_reader_leaves_the_names_of_symbols),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
