/* A random profile survives each dialect. */
#include "tests/unit/import_support.h"

#include "base/random.h"
#include "format/format.h"

enum {
    SEEDS = 200
};

static const char *const names[] = {
    "f",
    "add",
    "operator()",
    "operator<",
    "operator new(unsigned long)",
    "(anonymous namespace)::g",
    "std::function<void (int)>::operator()(int) const",
    "h(void (*)(int), std::pair<int, std::pair<char const*, long> > const&)",
    "<alloc::vec::Vec<T> as core::ops::Drop>::drop",
    "net/http.(*conn).serve",
    "pthread_cond_wait@@GLIBC_2.3.2",
    "caf\xc3\xa9",
};

static struct profile *random_profile(uint64_t *seed)
{
    static const char *const threads[] = {"dd", "tp_osd_tp", "worker 2", "a (b) - c"};
    struct profile *profile = profile_new(HAS_THREADS);
    for (uint32_t t = 0, count = 1 + random_below(seed, COUNT_OF(threads)); t < count; t++) {
        profile_add_thread(profile, threads[t], 0, 100 + (int32_t)t);
        for (uint32_t runs = 1 + random_below(seed, 12); runs > 0; runs--) {
            stack_id stack = profile_stack(profile, 0, profile_named_frame(profile, "_start"));
            stack = profile_stack(profile, stack, profile_named_frame(profile, "main"));
            for (uint32_t depth = random_below(seed, 7); depth > 0; depth--) {
                const char *name = names[random_below(seed, COUNT_OF(names))];
                stack = profile_stack(profile, stack, profile_named_frame(profile, name));
            }
            struct run run = {.activity.stack = stack, .weight = 1 + random_below(seed, 4)};
            profile_add_run(profile, t, &run);
        }
    }
    return profile;
}

static char *written(const struct profile *profile, const char *format, bool invert, size_t width)
{
    struct view view;
    struct error error;
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    assert_true(view_open(&view, profile, NULL, &(struct view_options){.invert = invert}, &error));
    assert_true(format_write(format_named(format), &view, &(struct report_options){.width = width},
                             out, &error));
    view_close(&view);
    fclose(out);
    return text;
}

/* The report is sorted, so it shows whether two profiles have the same threads and stacks. */
static void assert_reads_as(const char *text, const struct profile *original, const char *format)
{
    struct profile *read = read_text(text);
    char *expected = written(original, format, false, 0), *got = written(read, format, false, 0);
    assert_string_equal(got, expected);
    free(expected);
    free(got);
    profile_free(read);
}

static const char *maybe_wrap(uint64_t *seed)
{
    return random_below(seed, 4) ? " " : "\n    ";
}

static void print_gdb(struct buffer *out, uint64_t *seed, int depth, const char *name)
{
    static const char *const arguments[] = {"", "a=1, b=...", "s=0x1 \"\\\" (\"", "c=41 ')'"};
    buffer_printf(out, "#%-2d %s%s", depth, random_below(seed, 3) ? "0x00001234 in " : "", name);
    buffer_printf(out, "%s", maybe_wrap(seed));
    buffer_printf(out, "(%s)", arguments[random_below(seed, COUNT_OF(arguments))]);
    buffer_printf(out, "%s", maybe_wrap(seed));
    buffer_append_text(out, random_below(seed, 2) ? "at a.c:1\n" : "from /lib/a.so\n");
    buffer_append_text(out, random_below(seed, 2) ? "        i = 1\n" : "");
}

static void print_eu_stack(struct buffer *out, uint64_t *seed, int depth, const char *name)
{
    buffer_printf(out, "#%-2d 0x00001234 %s%s\n", depth, name,
                  random_below(seed, 2) ? " - /a" : "");
    buffer_append_text(out, random_below(seed, 2) ? "    a.c:1:2\n" : "");
}

static void print_perf(struct buffer *out, uint64_t *seed, int depth, const char *name)
{
    buffer_printf(out, "\t%16x %s%s (/a)\n", depth, name, random_below(seed, 2) ? "+0x1f" : "");
}

typedef void frame_printer(struct buffer *out, uint64_t *seed, int depth, const char *name);

static void print_sample(struct buffer *out, uint64_t *seed, frame_printer *print,
                         const struct profile *profile, const struct thread *thread, stack_id stack)
{
    const char *name = profile_text(profile, thread->name);
    if (print == print_gdb)
        buffer_printf(out, "\nThread %u (LWP %d \"%s\"):\n", thread->number, thread->tid, name);
    else if (print == print_eu_stack)
        buffer_printf(out, "TID %d:\n", thread->tid);
    else
        buffer_printf(out, "\n%s %d %zu.5: cycles: \n", name, thread->tid, out->length);
    for (int depth = 0; stack; stack = profile->stacks[stack].parent)
        print(out, seed, depth++,
              profile_text(profile, profile->frames[profile->stacks[stack].frame].name));
}

static void check_samples(frame_printer *print, uint32_t traits)
{
    for (uint64_t first = 0; first < SEEDS; first++) {
        uint64_t seed = first;
        struct profile *profile = random_profile(&seed);
        struct buffer text = {0};
        profile->traits |= traits;
        for (size_t t = 0; t < profile->thread_count; t++) {
            struct thread *thread = &profile->threads[t];
            thread->name = print == print_eu_stack ? 0 : thread->name;
            for (size_t i = 0; i < thread->run_count; i++)
                for (int n = 0; n < thread->runs[i].weight; n++)
                    print_sample(&text, &seed, print, profile, thread,
                                 thread->runs[i].activity.stack);
        }
        assert_reads_as(buffer_text(&text), profile, "text");
        buffer_free(&text);
        profile_free(profile);
    }
}

static void survives_gdb(void **state)
{
    (void)state;
    check_samples(print_gdb, 0);
}

static void survives_eu_stack(void **state)
{
    (void)state;
    check_samples(print_eu_stack, 0);
}

static void survives_perf_script(void **state)
{
    (void)state;
    check_samples(print_perf, ON_CPU_ONLY);
}

static void check_writer(const char *format, bool invert)
{
    for (uint64_t first = 0; first < SEEDS; first++) {
        uint64_t seed = first;
        struct profile *profile = random_profile(&seed);
        char *text = written(profile, format, invert, random_below(&seed, 80));
        assert_reads_as(text, profile, format);
        free(text);
        profile_free(profile);
    }
}

static void survives_our_report(void **state)
{
    (void)state;
    check_writer("text", false);
    check_writer("text", true);
}

static void survives_folding(void **state)
{
    (void)state;
    check_writer("folded", false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(survives_gdb),         cmocka_unit_test(survives_eu_stack),
        cmocka_unit_test(survives_perf_script), cmocka_unit_test(survives_our_report),
        cmocka_unit_test(survives_folding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
